two_tasks() {
    lines ID,COUNTRY 0,fr 1,no > customers-2031-03-09.csv
    run_block "$1"
    holds customers.tsv $'ID\tCOUNTRY' $'1\tNO'
}
