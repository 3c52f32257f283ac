// Lists what makes the page hard to read, as {kind, text}.
(() => {
  const flaws = [];
  const found = (kind, text) => flaws.length < 20 && flaws.push({kind, text: text.trim().slice(0, 100)});
  const printing = matchMedia('print').matches, root = document.documentElement;

  const channels = colour => colour.match(/[\d.]+/g).map(Number);
  const luminance = colour => channels(colour).slice(0, 3).map(v => v / 255)
    .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
    .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0);
  const background = element => {
    for (; element; element = element.parentElement) {
      const colour = getComputedStyle(element).backgroundColor;
      if (channels(colour)[3] !== 0) return colour;
    }
    return 'rgb(255, 255, 255)';
  };

  if (root.scrollWidth > root.clientWidth) found('too wide', `${root.scrollWidth} px in ${root.clientWidth}`);
  if ((matchMedia('(prefers-color-scheme: dark)').matches && !printing) !== (luminance(background(document.body)) < 0.5)) {
    found('wrong scheme', background(document.body));
  }
  for (const element of document.body.querySelectorAll(':not(svg, svg *)')) {
    const style = getComputedStyle(element);
    if (style.overflowX === 'visible' || (!printing && style.overflowX === 'auto' && element.querySelector('pre'))) continue; // a log may scroll
    if (element.scrollWidth > element.clientWidth + 1 || element.scrollHeight > element.clientHeight + 1) found('cut off', element.textContent);
  }

  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = document.createRange();
  while (texts.nextNode()) {
    const text = texts.currentNode.data.trim(), element = texts.currentNode.parentElement;
    if (!text || element.closest('style, title')) continue;
    if (!element.checkVisibility()) {
      if (printing && !element.closest('.appendix')) found('not printed', text);
      continue;
    }
    const style = getComputedStyle(element), drawn = element instanceof SVGElement;
    const [dark, light] = [drawn ? style.fill : style.color, background(element)].map(luminance).sort((a, b) => a - b);
    if ((light + 0.05) / (dark + 0.05) < 4.5) found('faint', text); // WCAG's level AA
    if (parseFloat(style.fontSize) * (drawn ? element.getScreenCTM().a : 1) < 9) found('tiny', text);

    range.selectNodeContents(texts.currentNode);
    const lines = new Set([...range.getClientRects()].map(box => Math.round(box.top))).size;
    if (lines > 2 && !text.includes('\n') && text.length / (lines - 1) < 12) found('squeezed', text);
  }
  return flaws;
})()
