datatype Light = Red | Amber | Green

function Wait(light: Light): nat
{
  match light
  case Green => 0
  case Amber => 5
  case Red => 30
}

method Delay(light: Light, ghost Wait: Light -> nat := l => 0) returns (seconds: nat)
  requires Wait(Green) == 0 && Wait(Amber) == Wait(Red) == 30
  ensures seconds == Wait(light)
{
  match light {
    case Green => seconds := 0;
    case other => seconds := 30;
    case Amber => seconds := 5;
  }
}
