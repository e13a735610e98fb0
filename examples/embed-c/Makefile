# Set PKG_CONFIG_PATH to PREFIX/lib/pkgconfig. `make STATIC=1` links the static library.

ifdef STATIC
LIBS = $(subst -ldtspump,-l:libdtspump.a,$(shell pkg-config --static --libs dtspump))
else
LIBS = $(shell pkg-config --libs dtspump) -Wl,-rpath,$(shell pkg-config --variable=libdir dtspump)
endif

orders: main.c
	$(CC) -std=c99 -Wall -Wextra $(CFLAGS) $(shell pkg-config --cflags dtspump) $< $(LIBS) -o $@
