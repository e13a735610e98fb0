Option Explicit
Dim position, total

Function Main()
    If IsNull(DTSSource("items")) Then
        MsgBox "order " & DTSSource("order") & " has no items"
        Main = DTSTransformStat_SkipRow
        Exit Function
    End If

    Dim items, parts
    items = Split(DTSSource("items"), ";")
    parts = Split(items(position), ":")
    DTSDestination("order") = DTSSource("order")
    DTSDestination("site") = UCase(DTSSource("place")) & ", " & DTSSource("kind")
    DTSDestination("item") = parts(0)
    DTSDestination("quantity") = parts(1)
    total = total + CLng(parts(1))

    ' SkipFetch writes this row and calls Main again for the same order.
    position = (position + 1) Mod (UBound(items) + 1)
    If position = 0 Then Main = DTSTransformStat_OK Else Main = DTSTransformStat_SkipFetch
End Function

Function PostSourceMain()
    DTSDestination("item") = "total"
    DTSDestination("quantity") = total
    PostSourceMain = DTSTransformStat_OK
End Function
