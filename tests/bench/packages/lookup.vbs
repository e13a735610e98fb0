Function Main()
    DTSDestination("company") = DTSLookups("company").Execute(DTSSource("customer_id"))
    Main = DTSTransformStat_OK
End Function
