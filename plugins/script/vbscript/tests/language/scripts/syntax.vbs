Option Explicit : Dim a, b, [odd name], step, größe
Rem The layouts that real scripts have.

a = 1 + _   

    2
Check a, 3
[odd name] = 4 : step = 5 : GRÖßE = 6 ::
Check [Odd Name] & STEP & größe, 456

If a = 3 Then b = "x" : b = b & "y" Else b = "z" : b = b & "!"
Check b, "xy"
If a = 0 Then If True Then b = 1 Else b = 2
Check b, "xy"
If a = 3 Then b = 7 End If
Check b, 7
If a = 0 Then
ElseIf a = 3 Then b = 8
    b = b + 1
Else b = 0
End If
Check b, 9
Check 1 =< 2 And 2 => 1 And 1 >< 2, True

Sub Keep(value) b = value End Sub
Keep (1 + 2) * 3
Check b, 9
Keep(a) & "!"
Check b, "3!"
Keep -1
Check b, -1
Keep a = 3
Check b, True
Call Keep ("spaced")
Check b, "spaced"

Class Words
    Public Property Get Self : Set Self = Me : End Property
    Public [End], Error
End Class
With New Words
    .End = 1
    .Self _
        .Error = 2
    Keep .End + .Error
End With
Check b, 3
