' Keeps each customer's running quantity and last status, and numbers the statuses as they appear.
Dim quantities, lastStatuses, codes
Set quantities = CreateObject("Scripting.Dictionary")
Set lastStatuses = CreateObject("Scripting.Dictionary")
Set codes = CreateObject("Scripting.Dictionary")

Function Main()
    Dim customer, status
    customer = DTSSource("customer_id")
    status = DTSSource("status")
    If Not codes.Exists(status) Then codes.Add status, codes.Count + 1
    quantities(customer) = quantities(customer) + CLng(DTSSource("quantity"))
    DTSDestination("order_id") = DTSSource("order_id")
    DTSDestination("so_far") = quantities(customer)
    DTSDestination("code") = codes(status)
    If lastStatuses.Exists(customer) Then DTSDestination("before") = lastStatuses(customer)
    lastStatuses(customer) = status
    Main = DTSTransformStat_OK
End Function
