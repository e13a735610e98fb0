' A search that ignores case finds a match wherever the string is cut to be folded.
For Each needle In Array("é", "Жab", String(200, "x") & "Y")
    For i = 0 To 450
        s = Space(i) & UCase(needle) & Space(450 - i)
        Check InStr(1, s, needle, 1) & " " & InStrRev(s, needle, -1, 1), (i + 1) & " " & (i + 1)
        Check InStr(i + 2, s, needle, 1) & InStrRev(s, needle, Len(s) + 1, 1), "00"
    Next
Next

' A long string that is appended to stays as it was for whoever else holds it.
Dim a(1)
a(0) = String(600, "a") : first = a(0)
For i = 1 To 1000
    a(0) = a(0) & i & ","
    If i = 500 Then half = a(0)
Next
a(1) = half & "Ж"
Check Len(first) & Right(half, 4) & Right(a(1), 5) & Right(a(0), 9), "600500,500,Ж999,1000,"
Check Len(a(0)) & (Left(a(0), Len(half)) = half), "4493True"

odd = "ab" & ChrB(65)
Check LenB(odd) & (odd = "ab") & LenB(Left(odd, 2)) & (odd & ChrB(0)), "5False4abA"
