' Works out when each order's invoice is due, and how long the order took to ship.
Function Main()
    Dim ordered, due
    ordered = CDate(DTSSource("order_date"))
    due = DateSerial(Year(ordered), Month(ordered) + 2, 0)
    Do While Weekday(due, vbMonday) > 5
        due = DateAdd("d", -1, due)
    Loop
    DTSDestination("due") = due
    DTSDestination("terms") = DateDiff("d", ordered, due)
    DTSDestination("period") = Year(ordered) & "-Q" & DatePart("q", ordered)
    If Not IsNull(DTSSource("shipped_at")) Then
        DTSDestination("hours") = DateDiff("h", ordered, CDate(DTSSource("shipped_at")))
    End If
    Main = DTSTransformStat_OK
End Function
