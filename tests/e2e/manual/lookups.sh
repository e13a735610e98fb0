lookup_task() { cp "$1" task.toml; }

lookup_script() {
    cp "$1" region.vbs
    sql shop.db "CREATE TABLE regions (code TEXT, name TEXT); INSERT INTO regions VALUES ('N', 'North')"
    lines id,code 1,N 2,X > orders.csv
    run_block task.toml "connections.shop = 'shop.db'"
    holds out.csv id,code,region 1,N,North 2,X,
}
