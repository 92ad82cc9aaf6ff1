#!/usr/bin/env bash
# Has ImageMagick write a GIF with every disposal, local palettes, clear pixels and interlaced rows, and
# then a strip of its frames as they show.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

convert +antialias -loop 3 \
    \( -size 13x11 xc:none -fill red -draw 'polygon 0,0 11,1 2,10' -set dispose None -set delay 0 \) \
    \( -size 6x9 xc:none -fill blue -draw 'line 0,0 5,8' -repage 13x11+3+1 -set dispose Previous -set delay 1 \) \
    \( -size 5x4 xc:yellow -fill cyan -draw 'point 1,2' -repage 13x11+1+2 -set dispose Background -set delay 2 \) \
    \( -size 3x10 gradient:lime-black -repage 13x11+10+1 -set dispose None -set delay 7 \) \
    \( -size 2x2 xc:white -repage 13x11+0+9 -set dispose None -set delay 150 \) \
    -interlace GIF disposals.gif
convert disposals.gif -coalesce -background none -append +repage -strip PNG32:disposals.png
