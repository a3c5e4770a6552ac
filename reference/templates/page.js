const [query, running, tally] = ["query", "running", "tally"].map(id => document.getElementById(id));
const all = tally.value;
// `mat_mul`, as Rust has it, also finds `MatMul`.
const plain = text => text.toLowerCase().replaceAll("_", "");
const ops = [...document.querySelectorAll("article")].map(element => (
  { element, name: plain(element.id), text: plain(element.textContent) }
));

function search() {
  const words = plain(query.value).split(/\s+/).filter(Boolean);
  let found = 0;
  for (const { element, name, text } of ops) {
    const fits = words.every(word => text.includes(word));
    element.hidden = !fits || (running.checked && !element.classList.contains("runs"));
    // The op of that very name comes first, then those with the words in their name.
    const isExact = words.some(word => name === word || name.endsWith("." + word));
    element.style.order = isExact ? -2 : -words.every(word => name.includes(word));
    found += !element.hidden;
  }
  tally.value = found === ops.length ? all : `${found} of ${ops.length}`;
  scrollTo(0, 0);
}

query.oninput = running.onchange = search;
document.onkeydown = event => {
  if (event.key === "/" && event.target !== query) {
    event.preventDefault();
    query.select();
  }
};
