// Hides all but the last characters of a column. Make Main do your own job.
const KEEP = 4;

// Called for each row. A column is picked by its position from 1, or by its name: DTSSource("card").
function Main() {
    if (DTSSource(1) != null) {
        const characters = Array.from(String(DTSSource(1)));
        const hidden = Math.max(characters.length - KEEP, 0);
        DTSDestination(1) = "*".repeat(hidden) + characters.slice(hidden).join("");
    }
    return DTSTransformStat_OK;
}
