Function Main()
    DTSDestination("item") = DTSSource("item")
    DTSDestination("dollars") = DTSSource("amount") * Rates.Of(DTSSource("currency"))
    Main = DTSTransformStat_OK
End Function
