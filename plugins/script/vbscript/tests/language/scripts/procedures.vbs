Sub Swap(x, y) : t = x : x = y : y = t : End Sub
Sub Bump(ByVal x) : x = x + 1 : End Sub
a = 1 : b = 2
Swap a, b
Check a & b, 21
Swap (a), b
Check a & b, 22
Bump a
Check a, 2

' A reference is the variable itself, not a copy that is put back later.
Function Peek(x) : x = 10 : Peek = a : a = 11 : Peek = Peek + x : End Function
Check Peek(a), 21
Sub Both(x, y) : x = 1 : y = y + 1 : End Sub
Both a, a
Check a, 2
Sub Relay(x) : Swap x, b : End Sub
b = 5 : Relay a
Check a & b, 52

list = Array(1, 2, Array(3))
Swap list(0), list(2)(0)
Check list(0) & list(2)(0), 31
Sub Direct(x) : list(1) = "direct" : If False Then x = 0
End Sub
Direct list(1)
Check list(1), "direct"

' Operands are worked out from left to right.
Function Advance : a = a + 1 : Advance = a : End Function
a = 1 : a = a * 10 + Advance
Check a, 12
a = 1 : a = a & "," & Advance
Check a, "1,2"

Function Factorial(n)
    Factorial = 1
    If n > 1 Then Factorial = Factorial * n * Factorial(n - 1)
End Function
Check Factorial(20), "2.43290200817664E+18"
Function Early : Early = 1 : Exit Function : Early = 2 : End Function
Check Early + Early(), 2

' A variable that no Dim declares is local, unless the top level uses it too.
Function Count : own = own + 1 : common = common + 1 : Count = own : End Function
common = 0
Check Count & Count & common, 112
Function Shadow : a = "local" : Dim a, len : len = 3 : Shadow = a & len : End Function
Check Shadow & a, "local31,2"

Function Optional2(x, y) : Optional2 = VarType(x) : End Function
Check Optional2(, 1), vbError
Const LIMIT = -5, NAME = "n"
Check TypeName(LIMIT) & NAME, "Integern"
Set f = GetRef("swap")
a = 1 : b = 2 : f a, b
Check a & b, 21

' A name that the top level uses is global, even if a procedure is the first to reach it.
Sub SetsFirst : setInSub = 9 : End Sub
SetsFirst
Check setInSub, 9
