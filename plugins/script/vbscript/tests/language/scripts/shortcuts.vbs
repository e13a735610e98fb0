' The interpreter has shortcuts for common subtypes, and none for objects. A value in a Box must
' therefore give what the bare value gives.
Class Box
    Public Content
    Public Default Property Get Value : Value = Content : End Property
End Class

Function Outcome(form, a, b)
    Dim r, i, list(2), grid(1, 1)
    On Error Resume Next
    Select Case form
        Case 1 : r = a + b
        Case 2 : r = a - b
        Case 3 : r = a * b
        Case 4 : r = a / b
        Case 5 : r = a \ b
        Case 6 : r = a Mod b
        Case 7 : r = a ^ b
        Case 8 : r = a And b
        Case 9 : r = a Or b
        Case 10 : r = a Eqv b
        Case 11 : r = a Imp b
        Case 12 : r = a < b
        Case 13 : r = a = b
        Case 14 : If a >= b Or b = 1 Then r = 1
        Case 15 : r = a & b
        Case 16 : r = a : r = r & b & Len(a)
        Case 17 : r = Left(a, b) & "|" & Right(a, b)
        Case 18 : r = Mid(a, b) & "|" & Mid(a, b, 1) & "|" & Mid(a, 2, b)
        Case 19 : list(a) = b : r = list(a)
        Case 20 : grid(a, b) = 5 : r = grid(a, b) & grid(b, a)
        Case 21 : r = Not a
    End Select
    Outcome = form & " " & TypeName(r) & " " & r & " " & Err.Number
End Function

values = Array(0, 1, -1, 2, 32767, CInt(-32768), CLng(1), 2147483647, CLng(-2147483648), 0.5, 1E+308, _
    True, Empty, Null, "", "7", "é", "中x", String(21, "s"), String(30, "l"))
Set first = New Box : Set other = New Box
For Each x In values
    For Each y In values
        first.Content = x : other.Content = y
        For form = 1 To 21
            Check Outcome(form, x, y), Outcome(form, first, other)
        Next
    Next
Next

' A loop over characters, with ones that the short cuts do not take.
Function Kept(text)
    Dim at, one
    For at = 1 To Len(text) + 1
        one = Mid(text, at, 1)
        If one >= "0" And one <= "9" Then Kept = Kept & one
        If one = "é" Or one = "Ж" Or one = "" Or one > "üa" Then Kept = Kept & "."
    Next
End Function
Check Kept("/09:éЖüý" & String(30, "5")), "09..." & String(30, "5") & "."
Check Kept(-12), "12."
