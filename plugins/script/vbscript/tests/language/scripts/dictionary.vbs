Set d = CreateObject("Scripting.Dictionary")
d.Add "b", 1 : d("a") = 2 : d.Item(1) = 3 : d("1") = 4
d(1.0) = d(CCur(1)) + 10
Check Join(d.Keys) & "|" & Join(d.Items) & "|" & d.Count, "b a 1 1|1 2 13 4|4"
Check d.Exists("A") & d.Keys()(1) & TypeName(d), "FalseaDictionary"
x = d("read")
Check d.Exists("read"), True
d.Key("b") = "c" : d.Remove "a"
For Each key In d : s = s & key : d.Remove key : Next
Check s & d.Count, "c11read0"

For i = 1 To 100 : d(i) = i : Next
For i = 1 To 97 : d.Remove i : Next
Check Join(d.Keys) & " " & d(99), "98 99 100 99"

keys = d.Keys : keys(0) = "own" : x = d.Items
d(98) = 0 : Check Join(d.Keys) & "|" & Join(d.Items), "98 99 100|0 99 100"
d.Key(99) = 9 : Check Join(d.Keys), "98 9 100"
x = d(7) : Check Join(d.Keys) & "|" & Join(d.Items), "98 9 100 7|0 99 100 "
d.Remove 9 : Check Join(d.Keys) & "|" & Join(d.Items), "98 100 7|0 100 "

Set d(d) = CreateObject("Scripting.Dictionary")
d(d)("inner") = 5
Check d.Item(d).Item("inner"), 5
x = d.Keys : d.RemoveAll
Check UBound(d.Keys), -1
d.CompareMode = vbTextCompare
d("Été") = 1
Check d.Exists("éTÉ"), True

On Error Resume Next
Sub Expect(number) : Check Err.Number, number : Err.Clear : End Sub
d.Add "été", 2 : Expect 457
d.Add , 1 : Expect 5
d.Remove "none" : Expect 32811
d.CompareMode = 0 : Expect 5
d.Missing : Expect 438
