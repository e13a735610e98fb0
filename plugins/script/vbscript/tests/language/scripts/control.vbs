For i = 1 To 3 : s = s & i : Next
Check s & i, 1234
s = ""
For i = 10 To 1 Step -4 : s = s & i & " " : Next
Check s, "10 6 2 "
s = ""
For x = 0 To "1" Step 0.5 : s = s & x & " " : Next
Check s, "0 0.5 1 "
last = 3 : n = 0
For i = 1 To last : last = 0 : n = n + 1 : Next
Check n, 3
For i = 32766 To 32767 : Next
Check TypeName(i) & i, "Long32768"
For d = #1/30/2020# To #2/1/2020# : s = d : Next
Check s, "2/1/2020"

n = 0
Do
    For i = 1 To 9
        While n < 100
            n = n + 1
            If n = 5 Then Exit For
            If n = 7 Then Exit Do
        Wend
    Next
Loop
Check n, 7
Do : n = n - 1 : Loop Until n < 9
Check n, 6
Do Until n = 0 : n = n - 1 : Loop
Check n, 0
Do While Null : n = 1 : Loop
Check n, 0

s = ""
For Each item In Array("a", Null, "c") : s = s & item : Next
Check s & TypeName(item), "acEmpty"

Function Kind(value)
    Select Case value
        Case 1, 2 : Kind = "small"
        Case "x"
        Case 3 Kind = "three"
        Case Else : Kind = "other"
    End Select
End Function
Check Kind(2) & Kind("3") & Kind(Null) & Kind(9), "smallthreeotherother"
Select Case True
    Case n > 0 : s = "positive"
    Case n = 0 : s = "zero"
End Select
Check s, "zero"

Function Joined(a, b)
    If a = 1 And b = 1 Then Joined = "both "
    If a = 1 Or b = 1 Or b = 9 Then Joined = Joined & "either "
    If a = 1 And b = 1 Or b = 9 Then Joined = Joined & "mixed "
    Do Until a <> 5 And b <> 5 : a = 0 : b = 0 : Joined = Joined & "looped" : Loop
End Function
Check Joined(1, 1) & "|" & Joined(Null, 1 - 1 + 1) & "|" & Joined(0, 9), "both either mixed |either looped|either mixed "
On Error Resume Next
s = "text" : If n = 1 And s = 2 Then s = Err.Number
Check s, 13
