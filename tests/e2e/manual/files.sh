set_up() {
    mkdir logs
    for month in 1 2; do lines "{\"month\":$month}" | gzip > "logs/2031-0$month.jsonl.gz"; done
    printf '%-8s%-30s%10s\n' 4711 'Alder Books' 19.90 > ledger.dat
    lines id,city 1,Oslo > orders.csv
}

copies() {
    . "$1"
    gives logs.db 'SELECT * FROM events' 1 2
    holds ledger.csv account,name,balance '4711,Alder Books,19.90'
    dtspump copy -q orders.jsonl.zst - | holds - id,city 1,Oslo
}

fixed_width() {
    run_block "$1" '[[task]]' "destination.file = 'out.csv'"
    cmp out.csv ledger.csv
}
