cleaned() {
    lines id,first,last 1,Ada,Byron > in.csv
    . "$1"
    holds out.csv id,name '1,Ada BYRON'
}

# row_function FILE: makes its statements the row function of row.vbs.
row_function() {
    lines 'Function Main()' "$(cat "$1")" 'DTSDestination(1) = 1' 'Main = DTSTransformStat_OK' 'End Function' > row.vbs
}

pump=('[[task]]' "source.file = 'in.csv'" "destination.file = 'out.csv'")

locale() {
    lines 'Function Main()' 'DTSDestination(1) = CDate(DTSSource(1))' 'Main = DTSTransformStat_OK' 'End Function' > clean.vbs
    lines born 04/07/2031 > in.csv
    run_block "$1" "${pump[@]}"
    holds out.csv born 2031-07-04
}

connection() {
    row_function "$1"
    sql shop.db "CREATE TABLE items (name TEXT, price INTEGER); INSERT INTO items VALUES ('lamp', 25), ('pin', 1)"
    run_block /dev/null "connections.shop = 'shop.db'" "${pump[@]}" "transform = [{ plugin = 'row.vbs' }]" 2>&1 | tee log
    grep -owE 'lamp|pin' log | holds - lamp
}

inner_package() {
    row_function "$1"
    lines day monday > in.csv
    lines "variables.Day = ''" '[[task]]' "source.file = 'in.csv'" "destination.file = '\${Day}.csv'" > daily.toml
    run_block /dev/null "${pump[@]}" "transform = [{ plugin = 'row.vbs' }]"
    cmp in.csv monday.csv
}
