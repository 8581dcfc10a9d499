// Draws a result whose first column has the labels. Each other column of numbers is a series.
import { cellNumber, cellText, compact, isNumeric, isTemporal, number, words } from '../format.js';
import * as charts from '../vendor/charts.js';
import { html, useEffect, useRef, useState } from '../vendor/view.js';
import { Empty } from './feedback.js';

const { Chart: Drawing, ...components } = charts;
Drawing.register(...Object.values(components));

const seriesColours = 8;
const dark = matchMedia('(prefers-color-scheme: dark)');

/** @param {string} name */
const style = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

/** @param {number} n */
const colour = (n) => style(`--series-${n % seriesColours}`);

/** The positions of the columns that can be drawn. @param {Result} result */
export const seriesOf = ({ columns }) => [...columns.keys()].filter((i) => i > 0 && isNumeric(columns[i]));

/** @param {{result: Result, looks: Looks}} props */
export function Chart({ result, looks }) {
  if (seriesOf(result).length === 0) return html`<${Empty}>A chart needs a column of labels, and then one of numbers.<//>`;
  return html`<${Canvas} key=${looks.type} result=${result} looks=${looks} />`;
}

/** @param {{result: Result, looks: Looks}} props */
function Canvas({ result, looks }) {
  const canvas = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  const drawing = useRef(/** @type {charts.Chart | undefined} */ (undefined));
  const [isDark, setDark] = useState(dark.matches);
  useEffect(() => {
    const follow = () => setDark(dark.matches);
    dark.addEventListener('change', follow);
    return () => {
      dark.removeEventListener('change', follow);
      drawing.current?.destroy();
    };
  }, []);
  useEffect(() => {
    Drawing.defaults.font.family = style('--sans');
    Drawing.defaults.color = style('--muted');
    const { type, data, options } = configure(result, looks);
    if (drawing.current) Object.assign(drawing.current, { data, options }).update();
    else if (canvas.current) drawing.current = new Drawing(canvas.current, { type, data, options });
  }, [JSON.stringify([result, looks]), isDark]);
  const summary = result.rows.slice(0, 20).map((row) => row.map(cellText).join(': ')).join('; ');
  return html`<div class="chart"><canvas ref=${canvas} role="img" aria-label="${looks.title}. ${summary}"></canvas></div>`;
}

/** @param {Result} result @param {Looks} looks @returns {import('chart.js').ChartConfiguration} */
function configure(result, looks) {
  const pie = looks.type === 'pie';
  const series = seriesOf(result).slice(0, pie ? 1 : undefined);
  const datasets = series.map((column, n) => ({
    label: words(result.columns[column].name),
    data: result.rows.map((row) => cellNumber(row[column])),
    ...paint(looks.type, n, result.rows.length, series.length),
  }));
  const labels = result.rows.map((row) => (row[0] === null ? 'NULL' : cellText(row[0])));
  /** @param {import('chart.js').TooltipItem<any>} item */
  const label = (item) => ` ${item.dataset.label}: ${number(Number(item.raw), looks.decimals)} ${looks.unit ?? ''}`;
  return {
    type: pie ? 'doughnut' : looks.type === 'line' ? 'line' : 'bar',
    data: { labels: pie ? withShares(labels, datasets[0].data) : labels, datasets },
    options: {
      animation: false,
      maintainAspectRatio: false,
      indexAxis: looks.horizontal ? 'y' : 'x',
      interaction: pie ? {} : { mode: 'index', intersect: false, axis: looks.horizontal ? 'y' : 'x' },
      scales: pie ? {} : axes(result, looks, datasets.every(({ data }) => data.every(Number.isInteger))),
      plugins: {
        legend: { display: pie || series.length > 1, position: 'bottom', labels: { usePointStyle: true, boxWidth: 7, boxHeight: 7, padding: 14 } },
        tooltip: { callbacks: { label } },
      },
    },
  };
}

/** @param {string[]} labels @param {(number | null)[]} values */
function withShares(labels, values) {
  const sizes = values.map((value) => Math.abs(value ?? 0));
  const whole = sizes.reduce((sum, size) => sum + size, 0) || 1;
  return labels.map((label, i) => `${label} ${number((100 * sizes[i]) / whole, 0)}%`);
}

/** @param {string} type @param {number} n The series. @param {number} points @param {number} seriesCount */
function paint(type, n, points, seriesCount) {
  switch (type) {
    case 'pie':
      return { backgroundColor: Array.from({ length: points }, (_, i) => colour(i)), borderColor: style('--surface'), cutout: '64%' };
    case 'line':
      return { borderColor: colour(n), backgroundColor: `${colour(n)}22`, borderWidth: 2, fill: seriesCount === 1, pointRadius: points < 3 ? 3 : 0 };
    default:
      return { backgroundColor: colour(n), borderRadius: 3, maxBarThickness: 44 };
  }
}

/** @param {Result} result @param {Looks} looks @param {boolean} whole @returns {any} */
function axes({ columns: [first], rows }, looks, whole) {
  const line = looks.type === 'line';
  const labels = {
    type: line && isTemporal(first) ? 'time' : line && isNumeric(first) ? 'linear' : 'category',
    time: {
      minUnit: first.type === 'DATE' ? 'day' : 'second',
      tooltipFormat: first.type === 'DATE' ? 'PP' : 'PP HH:mm:ss',
      displayFormats: { second: 'HH:mm:ss', minute: 'HH:mm', hour: 'HH:mm' },
    },
    grid: { display: false },
    border: { color: style('--line') },
    ticks: line ? { maxRotation: 0, autoSkipPadding: 28 } : { autoSkip: rows.length > (looks.horizontal ? 12 : 24), maxRotation: 90 },
  };
  const values = {
    type: 'linear',
    beginAtZero: true,
    grid: { color: style('--line'), drawTicks: false },
    border: { display: false },
    ticks: { maxTicksLimit: 6, padding: 8, maxRotation: 0, precision: whole ? 0 : undefined, callback: compact },
  };
  return looks.horizontal ? { y: labels, x: values } : { x: labels, y: values };
}
