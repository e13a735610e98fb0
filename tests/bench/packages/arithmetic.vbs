' Prices each order in cents, and gives its number a Luhn check digit.
Function CheckDigit(ByVal number)
    Dim sum, digit, isDoubled
    isDoubled = True
    Do While number > 0
        digit = number Mod 10
        If isDoubled Then digit = digit * 2
        If digit > 9 Then digit = digit - 9
        sum = sum + digit
        isDoubled = Not isDoubled
        number = number \ 10
    Loop
    CheckDigit = (10 - sum Mod 10) Mod 10
End Function

Function Main()
    Dim id, gross, net
    id = CLng(DTSSource("order_id"))
    gross = CLng(DTSSource("quantity")) * CLng(CDbl(DTSSource("unit_price")) * 100)
    net = CLng(gross * (1 - CDbl(DTSSource("discount"))))
    DTSDestination("reference") = id * 10 + CheckDigit(id)
    DTSDestination("net") = net
    DTSDestination("tax") = Int(net * 0.0825 + 0.5)
    DTSDestination("instalment") = CLng(net * 0.01 / (1 - 1.01 ^ -12))
    Main = DTSTransformStat_OK
End Function
