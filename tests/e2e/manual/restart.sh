stop_and_resume() {
    sql shop.db 'CREATE TABLE orders (id INTEGER)'
    { lines id; seq 10005; lines x; } > orders.csv
    exits 1 bash <(head -n 1 "$1")
    gives shop.db 'SELECT count(*) FROM orders' 10000
    sed -i s/x/10006/ orders.csv
    bash <(tail -n +2 "$1")
    gives shop.db 'SELECT count(*), count(DISTINCT id) FROM orders' 10006,10006
}

retry() {
    lines id 1 x > orders.csv
    lines "connections.shop = 'shop.db'" '[[task]]' "source.file = 'orders.csv'" 'max_errors = 1' \
        "destination = { connection = 'shop', table = 'orders', mode = 'truncate' }" "rejects = 'rejected.csv'" > nightly.toml
    dtspump run nightly.toml
    sed -i s/x/2/ rejected.csv
    . "$1"
    gives shop.db 'SELECT * FROM orders' 1 2
}
