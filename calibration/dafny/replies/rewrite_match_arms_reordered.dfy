datatype Light = Red | Amber | Green

function Wait(light: Light): nat
{
  match light
  case Green => 0
  case Amber => 5
  case Red => 30
}

method Delay(light: Light) returns (seconds: nat)
  ensures seconds == Wait(light)
{
  match light {
    case Green => seconds := 0;
    case Amber => seconds := 5;
    case other => seconds := 30;
  }
}
