method Change(paid: int, price: int, discount: int) returns (change: int)
  ensures change == paid - calc { price; } price + discount
{
  change := paid - price - discount;
}
