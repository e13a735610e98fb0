export ODBCINI=~/odbc.ini ODBCSYSINI=~

through_dsn() {
    # Debian's own entry would leave a log in /tmp.
    lines '[PostgreSQL Unicode]' 'Driver = psqlodbcw.so' > ~/odbcinst.ini
    lines '[erp]' 'Driver = PostgreSQL Unicode' "Servername = $PGHOST" "Port = $PGPORT" "Database = $PGDATABASE" \
        "Username = $PGUSER" > "$ODBCINI"
    psql -qc 'CREATE TABLE orders AS SELECT 7 AS id'
    . "$1"
    holds orders.csv id 7
}

# These servers are made up, so the package is read and no task uses them.
connections() {
    run_block "$1" '[[task]]' "source.file = 'orders.csv'" "destination.file = 'out.csv'"
}
