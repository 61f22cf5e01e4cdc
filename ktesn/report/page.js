const PALETTE = ["#4269d0", "#efb118", "#ff725c", "#6cc5b0", "#3ca951", "#ff8ab7", "#a463f2",
  "#97bbf5", "#9c6b4e", "#9498a0"];

const one = (selector) => document.querySelector(selector);
const all = (selector) => document.querySelectorAll(selector);
const bytes = Uint8Array.from(atob(one("#data").textContent), (letter) => letter.charCodeAt(0));
const unzipped = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
const data = await new Response(unzipped).json();

