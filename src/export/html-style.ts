import { Markup } from "./draw/markup.ts";

export const STYLE: Markup = new Markup(`
body { font: 15px/1.45 system-ui, sans-serif; color: #1f2328; background: #fff; max-width: 940px; margin: 2em auto;
  padding: 0 16px; overflow-wrap: break-word }
h1 { margin-bottom: .2em }
h2 { margin-top: 1.8em; padding-bottom: .2em; border-bottom: 1px solid #dfe3e8 }
h3 { font-size: 1em; margin: 1.2em 0 .4em }
svg { max-width: 100%; height: auto; break-inside: avoid }
figure { margin: 1.2em 0 }
dl { display: grid; grid-template-columns: fit-content(35%) minmax(0, 1fr); gap: .2em 1.2em; margin: .5em 0 }
dt, .muted, footer { color: #59636e }
dd { margin: 0 }
a { color: #0969da }
.scroll { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .35em .6em; border-top: 1px solid #dfe3e8 }
th { border: 0 }
.number { text-align: right; white-space: nowrap }
.remark td { border: 0; padding: 0 .6em .4em 2em }
.verdict { padding: .7em 1em; border-left: 6px solid; background: #f6f8fa; font-weight: 600 }
.good { color: #1a7f37 }
.warn { color: #8a5a00 }
.bad { color: #cf222e }
section { margin: 1em 0; padding: 0 1em .6em; border: 1px solid #dfe3e8; border-radius: 6px; break-inside: avoid }
section dl { font-size: 13px }
section svg { margin: .6em 12px 0 0 }
footer { margin: 2em 0; font-size: 13px }
`);
