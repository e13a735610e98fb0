' Hides all but the last characters of a column. Make Main do your own job.
Option Explicit
Const Keep = 4

' Called for each row. A column is picked by its position from 1, or by its name: DTSSource("card").
Function Main()
    Dim text
    text = DTSSource(1)
    If Not IsNull(text) Then
        If Len(text) > Keep Then text = String(Len(text) - Keep, "*") & Right(text, Keep)
        DTSDestination(1) = text
    End If
    Main = DTSTransformStat_OK
End Function
