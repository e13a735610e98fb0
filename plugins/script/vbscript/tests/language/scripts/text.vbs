' Text that is run sees the scope that runs it.
x = 1
Check Eval("x = 1") & Eval("x + 1"), "True2"
Execute "x = 5 : made = 6"
Check x + made, 11

Function Inner(parameter)
    Dim x
    Execute "x = parameter * 2 : parameter = 0 : Dim fresh : fresh = 1"
    ExecuteGlobal "x = ""global"""
    Inner = x + Eval("Eval(""fresh"")") + fresh
End Function
argument = 4
Check Inner(argument) & x & argument & IsEmpty(fresh), "10global0True"

Function Sum(n) : If n Then Execute "Sum = n + Sum(n - 1)"
End Function
Check Sum(4), 10

Function Early : Early = Later(2) & ANSWER : End Function
ExecuteGlobal "Const ANSWER = 42" & vbCrLf & "Function Later(n) : Later = n * 2 : n = 0 : End Function"
n = 3
Check Early & Later(n) & n, 44260
ExecuteGlobal "Function Early : Early = ""replaced"" : End Function"
Check Early, "replaced"

ExecuteGlobal "Class Late : Private secret : Function Tell : secret = 7 : Tell = Eval(""secret"") : End Function : End Class"
Set o = Eval("New Late")
Check o.Tell, 7

On Error Resume Next
Execute "If Then"
Check Err.Number & Err.Source, "1002Microsoft VBScript compilation error"
Execute "Option Explicit : never = 1"
Check Err.Number, 500
ExecuteGlobal "Dim twice(1)" : ExecuteGlobal "Dim twice(1)"
Check Err.Number, 13
