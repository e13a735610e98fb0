two_transforms() {
    lines POSTALCODE,JOINED,LEFT K1A0B1,4/7/21, > customers.csv
    run_block "$1"
    holds clean.csv POSTALCODE,JOINED,LEFT,ZONE K1A0B1,2021-07-04,,K1
}

copy_dates() {
    . "$1"
    holds clean.csv POSTALCODE,JOINED,LEFT K1A0B1,2021-07-04,
}

files() {
    mkdir manuals labels
    printf 'Plug it in' > manuals/lamp.txt
    lines manual_file,label_file,label lamp.txt,a.txt,Lamp gone.txt,b.txt,Pin > products.csv
    run_block "$1"
    holds catalogue.csv manual_file,label_file,label,manual 'lamp.txt,a.txt,Lamp,Plug it in' gone.txt,b.txt,Pin,
    [ "$(cat labels/*)" = LampPin ]
}
