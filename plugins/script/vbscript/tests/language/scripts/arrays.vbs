Dim grid(1, 2), fixed(2), open()
grid(1, 2) = "end" : grid(1, 0) = "second"
For Each cell In grid : s = s & "." & cell : Next
Check s, "..second....end"
Check UBound(grid, 2) & LBound(grid), 20

fixed(0) = 1 : copy = fixed : copy(0) = 2
Check fixed(0) & copy(0), 12
ReDim Preserve copy(5)
Check copy(0) & UBound(copy), 25
ReDim copy(-1)
Check UBound(copy), -1
ReDim Preserve open(1, 1) : open(1, 1) = 7 : ReDim Preserve open(1, 4)
Check open(1, 1), 7

nested = Array(Array(1, 2), 3) : other = nested
nested(0)(1) = "changed"
Check nested(0)(1) & other(0)(1), "changed2"
nested(1) = nested
Check nested(1)(1), 3
Check fixed("0") & fixed(0.4), 11

Sub Grow(list) : ReDim Preserve list(UBound(list) + 1) : End Sub
Grow copy
Check UBound(copy), 0
Erase fixed : Erase(copy)
Check IsEmpty(fixed(0)) & UBound(fixed) & IsArray(copy), "True2True"

On Error Resume Next
Sub Expect(number) : Check Err.Number, number : Err.Clear : End Sub
x = UBound(copy) : Expect 9
x = grid(0) : Expect 9
fixed(-1) = 0 : Expect 9
Grow fixed : Expect 10
ReDim Preserve open(2, 4) : Expect 9
x = s(0) : Expect 13
Erase s : Expect 13
