copies() {
    lines order_id,status,note 1,sent,x > orders.csv
    . "$1" > printed
    gives shop.db 'SELECT * FROM orders' 1,sent
    holds printed '{"order_id":1,"status":"sent","note":"x"}'
}
