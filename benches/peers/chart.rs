//! A bar chart as SVG.

const LABEL_WIDTH: f64 = 330.0;
const BAR_WIDTH: f64 = 330.0;
const ROW_HEIGHT: usize = 28;

pub fn speed_ups(bars: &[(String, f64)]) -> String {
    let most = bars.iter().map(|(_, ratio)| *ratio).fold(1.0, f64::max);
    let row = |(index, (label, ratio)): (usize, &(String, f64))| {
        let (top, width) = (40 + index * ROW_HEIGHT, BAR_WIDTH * ratio / most);
        let (baseline, left) = (top + 15, LABEL_WIDTH + 10.0);
        format!(
            "<text x='{LABEL_WIDTH}' y='{baseline}' text-anchor='end'>{label}</text>\n\
             <rect x='{left}' y='{top}' width='{width:.0}' height='20' fill='#2f6f9f'/>\n\
             <text x='{:.0}' y='{baseline}'>{ratio:.0}x</text>\n",
            left + width + 6.0
        )
    };
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='730' height='{}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='10' y='22' font-weight='bold'>How many times as fast nvscan is (geometric mean)</text>\n{}</svg>\n",
        50 + bars.len() * ROW_HEIGHT,
        bars.iter().enumerate().map(row).collect::<String>()
    )
}
