Set re = New RegExp
re.Pattern = "(\d+)(?:-(x))?"
Check re.Test("no digits") & re.Execute("1 2").Count, "False1"
re.Global = True
For Each found In re.Execute("😀 12-x 345")
    s = s & found & "@" & found.FirstIndex & "+" & found.Length & TypeName(found.SubMatches(1)) & " "
Next
Check s, "12-x@3+4String 345@8+3Empty "
Check re.Replace("a1-x b2", "[$2$1$$$&$9]"), "a[x1$1-x$9] b[2$2$9]"

re.Pattern = "^(é)\1(?=b)" : re.IgnoreCase = True : re.Multiline = True
Check re.Replace("éÉb" & vbLf & "ééB ééb", "_"), "_b" & vbLf & "_B ééb"
re.Pattern = "a.[.]"
Check re.Test("a" & vbCr & ".") & re.Test("a" & vbLf & "."), "TrueFalse"
re.Pattern = "[\uD800-\uDBFF]"
Check Len(re.Replace("😀", "")), 1
re.Pattern = "x*"
Check re.Replace("ab", "-"), "-a-b-"
re.Pattern = "[]x]|\s|\101{,|\cI"
Check re.Replace("]" & ChrW(160) & "a{," & vbTab, "-"), "-" & ChrW(160) & "--"
re.Pattern = "(?:(a)|b)+"
Check re.Replace("ab", "<$1>"), "<a>"

On Error Resume Next
Sub Expect(pattern, number) : On Error Resume Next : re.Pattern = pattern : re.Test "" : Check Err.Number, number : End Sub
Expect "(a", 5020
Expect "[a", 5019
Expect "*a", 5018
Expect "[z-a]", 5021
Expect "a**", 5018
Expect "a)", 5017
Expect "(?<=a)b", 5017
