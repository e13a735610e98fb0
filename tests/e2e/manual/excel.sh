set_up() {
    lines item,cost rent,900 > budget.csv
    dtspump copy budget.csv budget.xlsx --into March
    dtspump copy budget.csv shop.db --into orders
}

copies() {
    . "$1"
    gives shop.db 'SELECT * FROM budget' rent,900
    dtspump copy -q report.xlsx - --sheet Orders | holds - item,cost rent,900
}

sheet_task() {
    lines Budget,2031 draft, item,cost rent,900 total,900 > titled.csv
    dtspump copy titled.csv budget.xlsx --into March
    run_block "$1"
    dtspump copy -q march.xlsx - --sheet Budget | holds - item,cost rent,900
}
