set_up() {
    mkdir plugins
    cp -R "$PROJECT/plugins/phone-c" plugins
}

entry_point() {
    { sed '/^static const DTSPluginClass/,$d; s/ Create(/ CreatePhone(/' plugins/phone-c/phone.c; cat "$1"; } > entry.c
    formats_phones entry.c
}
