method Change(paid: int, price: int, discount: int) returns (change: int)
  ensures change == paid - price + discount
{
  change := paid - (price - discount);
}
