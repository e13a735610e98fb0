export DB_HOST=$PGHOST
warehouse=postgresql://loader@$DB_HOST/dw

set_up() {
    psql -q -c 'CREATE USER loader' -c 'CREATE DATABASE dw OWNER loader'
    sql "$warehouse" 'CREATE SCHEMA sales; CREATE TABLE changes AS SELECT generate_series(1, 3) AS id'
    sql shop.db "CREATE TABLE orders (id INTEGER, status TEXT); INSERT INTO orders VALUES (1, 'new'), (2, 'new')"
    lines id,late 1,true 2,false > orders.csv
}

connections() {
    cp "$1" connections.toml
    in_package /dev/null '[[task]]' "source = { connection = 'warehouse', table = 'changes' }" \
        "destination = { connection = 'shop', table = 'changes' }"
    gives shop.db 'SELECT * FROM changes' 1 2 3
}

# As run_block, after the page's connections.
in_package() { run_block "$1" "$(cat connections.toml)" "${@:2}"; }

copies() {
    . "$1"
    holds late.csv id,late 1,true
}

reading() {
    in_package "$1" '[variables]' 'LastId = 2' '[[task]]' "destination.file = 'out.csv'"
    holds out.csv id 3
}

upsert() {
    lines id,name 1,old 2,other 1,new > in.csv
    in_package "$1" '[[task]]' "source.file = 'in.csv'"
    gives shop.db 'SELECT * FROM customers ORDER BY id' 1,new 2,other
}

routing_task() { cp "$1" routing.toml; }

routing_script() {
    cp "$1" route.vbs
    lines action,id,status I,3,new U,1,sent D,2, > changes.csv
    in_package routing.toml
    gives shop.db 'SELECT * FROM orders ORDER BY id' 1,sent 3,new
}

sql_task() {
    in_package "$1" '[variables]' "Status = 'new'" 'LastId = 0' 'Orders = 0'
    dtspump run job.toml --json | grep '"LastId":3,"Orders":1'
}

url() {
    local parts="s/USER/loader/; s/PASSWORD/unused/; s/HOST/$PGHOST/; s/PORT/$PGPORT/; s/DATABASE/dw/"
    gives "$(sed "$parts; s/KEY=VALUE/sslmode=disable/; s/KEY=VALUE/application_name=nightly/" "$1")" \
        "SELECT current_user::text, current_setting('application_name')" loader,nightly
    cat "$1"
}
