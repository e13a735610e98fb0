compiled() {
    cp "$PROJECT/plugins/phone-c/phone.c" .
    CC=cc CFLAGS=-I$PROJECT/include LDFLAGS='-o phone.so' built_library "$1"
}
