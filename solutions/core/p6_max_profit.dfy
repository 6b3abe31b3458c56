method MaxProfit(prices: array<int>) returns (profit: int)
  requires prices.Length >= 2
  ensures forall buy, sell :: 0 <= buy < sell < prices.Length ==> prices[sell] - prices[buy] <= profit
  ensures exists buy, sell :: 0 <= buy < sell < prices.Length && prices[sell] - prices[buy] == profit
{
  profit := prices[1] - prices[0];
  var lowest := if prices[1] < prices[0] then prices[1] else prices[0];
  var day := 2;
  while day < prices.Length
    invariant 2 <= day <= prices.Length
    invariant forall k :: 0 <= k < day ==> lowest <= prices[k]
    invariant exists k :: 0 <= k < day && lowest == prices[k]
    invariant forall buy, sell :: 0 <= buy < sell < day ==> prices[sell] - prices[buy] <= profit
    invariant exists buy, sell :: 0 <= buy < sell < day && prices[sell] - prices[buy] == profit
  {
    if prices[day] - lowest > profit {
      profit := prices[day] - lowest;
    }
    if prices[day] < lowest {
      lowest := prices[day];
    }
    day := day + 1;
  }
}
