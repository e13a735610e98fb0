Sub Throw : x = 1 / 0 : reached = True : End Sub
Sub Swallow : On Error Resume Next : Err.Raise 9 : End Sub
reached = False : x = "kept"

On Error Resume Next
Throw
Check Err.Number & Err.Description & reached & x, "11Division by zeroFalsekept"
Check Err.Source, "Microsoft VBScript runtime error"
Err.Clear
Check Err & Err.Description, 0
Swallow
Check Err, 9
On Error Resume Next
Check Err, 0

Err.Raise vbObjectError + 7, "mine", "went wrong"
Check Hex(Err.Number) & Err.Source & Err.Description, "80040007minewent wrong"
Err.Raise 5
Check Err.Description, "went wrong"
Err.Clear : Err.Raise 1234
Check Err.Description, "Unknown runtime error"
Err.Raise 0
Check Err.Number, 5
Err.Number = 0 : Err.Description = "noted"
Check Err.Number & Err.Description, "0noted"

' After a failed header, the next statement is the first of the block.
If 1 / 0 Then s = "then" Else s = "else"
Check s, "then"
For i = 1 To Null : s = s & "+" : Next
Check s & Err.Number, "then+92"
For Each item In 5 : s = s & "*" : Next
Check s & Err.Number, "then+*451"
Do : s = "once" : Loop While 1 / 0
Select Case 1 / 0 : Case Else : s = "case" : End Select
Check s, "once"

On Error GoTo 0
Check Err.Number, 0
