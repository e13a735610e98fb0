let position = 0;
let total = 0;

function Main() {
    if (DTSSource("items") == null) {
        MsgBox(`order ${DTSSource("order")} has no items`);
        return DTSTransformStat_SkipRow;
    }

    const items = DTSSource("items").split(";");
    const [item, quantity] = items[position].split(":");
    DTSDestination("order") = DTSSource("order");
    DTSDestination("site") = DTSSource("place").toUpperCase() + ", " + DTSSource("kind");
    DTSDestination("item") = item;
    DTSDestination("quantity") = quantity;
    total += Number(quantity);

    // SkipFetch writes this row and calls Main again for the same order.
    position = (position + 1) % items.length;
    return position == 0 ? DTSTransformStat_OK : DTSTransformStat_SkipFetch;
}

function PostSourceMain() {
    DTSDestination("item") = "total";
    DTSDestination("quantity") = total;
    return DTSTransformStat_OK;
}
