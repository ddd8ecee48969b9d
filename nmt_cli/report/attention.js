const runs = JSON.parse(document.getElementById("weights").textContent);
const [run, kind, chosen, map, heads] = ["run", "kind", "chosen", "map", "heads"].map(id => document.getElementById(id));

function add(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

// For each layer, each head's weights and then their mean.
function matrices({ layers, heads, rows, columns, weights }) {
  const all = Float32Array.from(atob(weights), byte => byte.charCodeAt(0) / 255);
  const size = rows.length * columns.length;
  return Array.from({ length: layers }, (_, layer) => {
    const own = Array.from({ length: heads }, (_, head) => all.subarray((layer * heads + head) * size).slice(0, size));
    return [...own, own[0].map((_, cell) => own.reduce((sum, head) => sum + head[cell], 0) / heads)];
  });
}

function drawLarge({ rows, columns }, weights) {
  map.replaceChildren();
  const top = add(map, "tr");
  for (const text of ["", ...columns]) add(add(top, "th"), "span", text);
  rows.forEach((piece, row) => {
    const line = add(map, "tr");
    add(line, "th", piece);
    columns.forEach((other, column) => {
      const cell = add(line, "td"), weight = weights[row * columns.length + column];
      cell.style.setProperty("--weight", weight);
      cell.title = `${piece} → ${other}: ${weight.toFixed(2)}`;
    });
  });
}

function drawSmall(canvas, { rows, columns }, weights) {
  Object.assign(canvas, { width: columns.length, height: rows.length });
  const pen = canvas.getContext("2d");
  pen.fillStyle = `rgb(${getComputedStyle(map).getPropertyValue("--heat")})`;
  weights.forEach((weight, cell) => {
    pen.globalAlpha = weight;
    pen.fillRect(cell % columns.length, Math.floor(cell / columns.length), 1, 1);
  });
}

function show() {
  const attention = runs[run.selectedIndex][kind.value];
  const titles = [...Array.from({ length: attention.heads }, (_, head) => `head ${head + 1}`), "mean"];
  heads.replaceChildren();
  const top = add(heads, "tr");
  for (const title of ["", ...titles]) add(top, "th", title);
  let button;
  matrices(attention).forEach((layer, number) => {
    const line = add(heads, "tr");
    add(line, "th", `layer ${number + 1}`);
    layer.forEach((weights, head) => {
      const own = (button = add(add(line, "td"), "button"));
      own.ariaLabel = `layer ${number + 1}, ${titles[head]}`;
      drawSmall(add(own, "canvas"), attention, weights);
      own.onclick = () => {
        for (const each of heads.querySelectorAll("button")) each.ariaPressed = each === own;
        chosen.textContent = own.ariaLabel;
        drawLarge(attention, weights);
      };
    });
  });
  button.click();
}

run.onchange = kind.onchange = show;
show();
