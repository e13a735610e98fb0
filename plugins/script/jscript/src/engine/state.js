// Takes the script's globals and objects apart for a checkpoint, and puts them together again.
// It runs before the script does, and never calls the script's code: no getter, and no trap.
(host) => {
    "use strict";
    const { ownKeys, getOwnPropertyDescriptor: describe, getPrototypeOf, setPrototypeOf, deleteProperty } = Reflect;
    const { defineProperty, isExtensible, preventExtensions } = Reflect;
    const uncurry = (method) => Function.prototype.call.bind(method);
    const [tagOf, sourceOf] = [Object, Function].map((type) => uncurry(type.prototype.toString));
    const [getTime, setTime] = [Date.prototype.getTime, Date.prototype.setTime].map(uncurry);
    const { Array: List, Map: Table, Set: Bag, Date: Moment, RegExp: Pattern, Uint8Array: Bytes, eval: evaluate } = globalThis;
    const { Symbol, String } = globalThis;
    const { is, prototype: plain } = Object;

    const isObject = (value) => (typeof value == "object" && value !== null) || typeof value == "function";
    const dataOf = (object, key) => describe(object, key)?.value;

    // The globals from before the script, and the name of each object among them and of its prototype.
    const first = new Table(ownKeys(globalThis).map((name) => [name, dataOf(globalThis, name)]));
    const builtIn = new Table();
    for (const [name, value] of first) {
        if (typeof name != "string" || !isObject(value) || host.isHostObject(value)) continue;
        const prototype = dataOf(value, "prototype");
        if (!builtIn.has(value)) builtIn.set(value, name);
        if (isObject(prototype) && !builtIn.has(prototype)) builtIn.set(prototype, name + ".prototype");
    }

    // `let`, `const` and `class` make no properties, so only code that names one can reach it.
    let lexical, entries;
    function findGlobals() {
        lexical = new Table();
        for (const name of host.mayHaveLexicals ? host.identifiers : []) {
            try {
                const [get, set] = evaluate(`[() => ${name}, ($value) => ${name} = $value]`);
                const value = get();
                const isOwn = name in globalThis ? !is(value, dataOf(globalThis, name)) && first.has(name) : true;
                if (isOwn && !["this", "true", "false", "null"].includes(name)) lexical.set(name, { get, set });
            } catch {
                // It is a local name.
            }
        }
        entries = new Bag(host.assigned.filter((name) => typeof dataOf(globalThis, name) == "function"));
    }

    function globals() {
        if (!lexical) findGlobals();
        const found = [];
        for (const name of ownKeys(globalThis)) {
            if (typeof name != "string" || lexical.has(name)) continue;
            const value = dataOf(globalThis, name);
            // A function that gives its status by assigning to its own name gets that name back with each call.
            if (entries.has(name) && typeof value == "number") continue;
            const isAsAtFirst = first.has(name) && is(value, first.get(name));
            // The script may keep something on a built-in object that it names.
            if (!isAsAtFirst || (builtIn.has(value) && host.identifiers.includes(name))) found.push(name, value);
        }
        for (const [name, { get }] of lexical) found.push(name, get());
        return found;
    }

    function setGlobal(name, value) {
        const { get, set } = lexical.get(name) ?? { get: () => dataOf(globalThis, name) };
        try {
            if (set ? is(get(), value) : name in globalThis && is(get(), value)) return true;
            if (set) set(value);
            else globalThis[name] = value;
            return true;
        } catch {
            return false;
        }
    }

    // A property's key is a letter for its attributes, and then its name. The other parts have numbers.
    const [WRITABLE, ENUMERABLE, CONFIGURABLE, GETTER, SETTER, SYMBOL] = [1, 2, 4, 8, 16, 32];
    const LETTERS = 48;
    const [SEALED, TIME, ENTRIES] = [0, 1, 2];
    const symbolName = (symbol) => ownKeys(Symbol).find((name) => dataOf(Symbol, name) === symbol);

    // Says whether every key could be written.
    function addProperties(parts, object, isWanted) {
        for (const key of ownKeys(object)) {
            const property = describe(object, key);
            if (!isWanted(key, property)) continue;
            const name = typeof key == "symbol" ? symbolName(key) : key;
            if (name === undefined) return false;
            const flags = (property.enumerable && ENUMERABLE) | (property.configurable && CONFIGURABLE) | (name !== key && SYMBOL);
            const add = (more, value) => parts.push(String.fromCharCode(LETTERS + (flags | more)) + name, value);
            if ("value" in property) {
                add(property.writable && WRITABLE, property.value);
            } else {
                add(GETTER, property.get);
                add(SETTER, property.set);
            }
        }
        return true;
    }

    // Which of an object's properties are its state.
    function filterOf(object) {
        if (object === globalThis || object === $dts) return () => false;
        if (builtIn.has(object)) return (key, { enumerable }) => enumerable || key === "prototype";
        if (typeof object != "function") return () => true;
        const hasPrototype = tagOf(object) == "[object Function]";
        return (key) => (key === "prototype" ? hasPrototype : !["length", "name", "arguments", "caller"].includes(key));
    }

    // Each of these gives an array that starts with the kind, or else what it is that cannot be saved.
    const origins = new WeakMap();
    function functionKind(code) {
        const [source, name] = [sourceOf(code), dataOf(code, "name")];
        if (!origins.has(code)) origins.set(code, host.originOf(source));
        const [place, digest] = origins.get(code);
        if (place == "inner") return "a function that was made inside another or in a block, and may keep variables there";
        if (/^class\b[^]*[\s.{;]#[\w$]/.test(source)) return "a class with private members";
        if (place == "outside") {
            const isNative = /\[native code\]\s*\}$/.test(source);
            if (isNative ? !name || name.startsWith("bound ") : host.runsText) return "a function that was made as the script ran";
        }
        return [`function #${digest}`];
    }

    function objectKind(object) {
        const tag = tagOf(object).slice("[object ".length, -1);
        const parts = [tag, null, getPrototypeOf(object)];
        if (tag == "Date") parts.push(TIME, getTime(object));
        else if (tag == "RegExp") parts[0] = `RegExp ${object.flags} ${object.source}`;
        else if (tag == "Uint8Array" && object.buffer.byteLength == object.length) parts[0] = `Uint8Array ${object.length}`;
        else if (tag == "Map" || tag == "Set") {
            let key = ENTRIES;
            (tag == "Map" ? Table : Bag).prototype.forEach.call(object, (value, name) => parts.push(key++, name, key++, value));
        } else if (tag != "Array" && tag != "Object") return `an object of the class ${tag}`;
        // Such an object may have fields that only its class can read, as an Enumerator has.
        for (let above = parts[2]; tag == "Object" && above && above !== plain; above = getPrototypeOf(above)) {
            if (builtIn.has(above)) return `an object of the class ${builtIn.get(above).split(".")[0]}`;
        }
        if (!isExtensible(object)) parts.push(SEALED, true);
        return parts;
    }

    function takeApart(object) {
        if (typeof object == "symbol") return "a symbol";
        let parts;
        if (builtIn.has(object)) parts = [`built-in ${builtIn.get(object)}`];
        else if (host.isProxy(object)) return "a Proxy";
        else parts = typeof object == "function" ? functionKind(object) : objectKind(object);
        return typeof parts == "string" || addProperties(parts, object, filterOf(object)) ? parts : "an object with a symbol for a key";
    }

    function make(kind) {
        const [, type, rest] = /^(\S+) ?([^]*)$/.exec(kind);
        if (type == "built-in") return [...builtIn].find(([, name]) => name == rest)?.[0];
        if (type == "RegExp") return new Pattern(rest.slice(rest.indexOf(" ") + 1), rest.slice(0, rest.indexOf(" ")));
        if (type == "Uint8Array") return new Bytes(+rest);
        const Type = { Object, Array: List, Map: Table, Set: Bag, Date: Moment }[type];
        return Type && new Type();
    }

    // Says whether the object took all of its parts.
    function fill(object, parts) {
        const [tag, isWanted, properties] = [builtIn.has(object) ? "" : tagOf(object), filterOf(object), new Table()];
        const type = tag == "[object Map]" ? Table : tag == "[object Set]" ? Bag : undefined;
        let [hasTaken, isSealed] = [true, false];
        type?.prototype.clear.call(object);
        for (let at = 0; at < parts.length; at += 2) {
            const [key, value] = [parts[at], parts[at + 1]];
            if (typeof key == "string") {
                const flags = key.charCodeAt(0) - LETTERS;
                const name = flags & SYMBOL ? Symbol[key.slice(1)] : key.slice(1);
                const property = properties.get(name) ?? { enumerable: !!(flags & ENUMERABLE), configurable: !!(flags & CONFIGURABLE) };
                if (flags & (GETTER | SETTER)) property[flags & GETTER ? "get" : "set"] = value;
                else [property.value, property.writable] = [value, !!(flags & WRITABLE)];
                properties.set(name, property);
            } else if (key === null) hasTaken &&= setPrototypeOf(object, value);
            else if (key == SEALED) isSealed = true;
            else if (key == TIME) setTime(object, value);
            else if (key % 2 == 1) (type.prototype.set ?? type.prototype.add).call(object, parts[at - 1], value);
        }
        // All are taken away first, so that they come back in their order.
        for (const key of isExtensible(object) ? ownKeys(object).reverse() : []) {
            if (isWanted(key, describe(object, key))) deleteProperty(object, key);
        }
        for (const [name, property] of properties) hasTaken &&= defineProperty(object, name, property);
        return hasTaken && (!isSealed || preventExtensions(object));
    }

    Object.assign($dts, { bigInt: BigInt, globals, setGlobal, takeApart, make, fill });
}
