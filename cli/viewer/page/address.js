// The address holds the moment: #NAME@TICK&with=OTHER,OTHER&dream=NUMBER&zoom=FIRST-LAST

/** Browsers refuse to rewrite an address more than about three times a second. */
const ADDRESS_MILLISECONDS = 350;
/** The address as the page last read or wrote it. Any other is the user's, and is not written over. */
let knownAddress, addressTimer, isAddressStale = false;

const addressOf = (life, when) => `#${encodeURIComponent(life.name)}${when === undefined ? "" : `@${when}`}`;

function decoded(text) {
  try {
    return decodeURIComponent(text).normalize("NFC");
  } catch {
    return text;
  }
}

function readAddress(hash) {
  const [moment, ...pairs] = hash.slice(1).split("&");
  const [name, when] = decoded(moment).split("@");
  const options = Object.fromEntries(pairs.map((pair) => pair.split("=")));
  const zoom = /^(\d{1,15})-(\d{1,15})$/.exec(options.zoom)?.slice(1).map(Number);
  return {
    name, when,
    overlaid: options.with?.split(",").filter(Boolean).map(decoded),
    dream: Number(options.dream) || null,
    zoom: zoom && zoom[0] < zoom[1] ? zoom : null,
  };
}

function replaceAddress(hash) {
  if (location.hash !== knownAddress) return;
  if (hash !== knownAddress) history.replaceState(null, "", hash);
  knownAddress = location.hash;
}

function writeAddress() {
  isAddressStale = Boolean(addressTimer);
  if (isAddressStale || !shown.life) return;
  const others = overlaidLives().map((life) => encodeURIComponent(life.name));
  const hash = [
    addressOf(shown.life, isLive() ? "live" : shown.tick),
    livingLives().length > 1 && `with=${others.join(",")}`,
    shown.dream && `dream=${shown.dream}`,
    shown.zoom && `zoom=${shown.zoom.join("-")}`,
  ].filter(Boolean).join("&");
  if (hash === location.hash) return;
  replaceAddress(hash);
  addressTimer = setTimeout(() => {
    addressTimer = null;
    if (isAddressStale) writeAddress();
  }, ADDRESS_MILLISECONDS);
}
