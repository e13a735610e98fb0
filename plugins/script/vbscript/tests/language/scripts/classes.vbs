Dim trace
Class Bag
    Private items(), size
    Public Owner, Slots(1)
    Private Sub Class_Initialize : size = 0 : End Sub
    Public Default Property Get Item(index) : Item = items(index) : End Property
    Public Property Let Item(index, value)
        If index >= size Then size = index + 1 : ReDim Preserve items(index)
        items(index) = value
    End Property
    Public Property Get Count : Count = size : End Property
    Public Function Add(value) : Item(Count) = value : Set Add = Me : End Function
    Public Property Set Keeper(object) : Set Owner = object : End Property
    Public Sub Take(ByRef value) : value = Item(0) : End Sub
    Public Property Get All : All = items : End Property
    Private Sub Hidden : End Sub
End Class

Set b = New Bag
b.Add("x").Add "y"
b(2) = "z" : b.Item(0) = "w"
Check b(0) & b.Item(1) & b(2) & b.Count & TypeName(b), "wyz3Bag"
Check b.All(1) & b.All()(2), "yz"
b.Slots(1) = 5
Check b.Slots(1), 5
Set b.Keeper = New Bag
b.Owner(0) = "inner"
Check b.Owner(0) & (b.Owner Is b) & (b.Add(0) Is b), "innerFalseTrue"
b.Take taken
Check taken, "w"
Class Sink
    Public Kind
    Public Property Let Value(given) : Kind = TypeName(given) : End Property
End Class
Set drain = New Sink : drain.Value = b
Check drain.Kind, "Bag"

Class Amount
    Public Value
    Public Default Function Total : Total = Value : End Function
End Class
Set a = New Amount : a.Value = 4 : plain = a
Check (a + 1) & Len(a) & IsObject(plain) & IsNumeric(a) & VarType(a), "51FalseTrue2"

Class Noisy
    Public Name, Child
    Private Sub Class_Terminate : trace = trace & Name : End Sub
End Class
Function Make(name) : Set Make = New Noisy : Make.Name = name : End Function
Sub Scoped : Dim local : Set local = Make("s") : End Sub
Set first = Make("p") : Set first.Child = Make("c") : Set another = first
Set first = Nothing
Check trace, ""
another = 0
Check trace, "pc"
Scoped
Make "t"
With Make("w") : trace = trace & "-" : End With
Check trace, "pcst-w"

On Error Resume Next
Sub Expect(number) : Check Err.Number, number : Err.Clear : End Sub
b.Hidden : Expect 438
x = b.size : Expect 438
b.Count = 1 : Expect 450
Set drain.Value = b : Expect 438
x = drain.Kind(0) : Expect 438
drain.Kind = drain : Expect 438
x = New Noisy : Expect 438
