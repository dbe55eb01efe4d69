"""The order in which a plane is entropy-coded, down its tree of patches or row by row, and the model for the tree."""

from pcadenoise.codec.entropy.coder import Coder, code_symbol
from pcadenoise.codec.entropy.features import COUNT, DIRECT, FIELDS, MARGIN, QUESTIONS, SIGNAL_STRIDE, SPLIT
from pcadenoise.codec.entropy.levels import Memory, Run, code_magnitudes, code_signs, logarithm
from pcadenoise.codec.entropy.vectors import evaluate
from pcadenoise.codec.pointers import Pointer, bit_length, greatest, least, pointers
from pcadenoise.codec.transform.casts import int64
from pcadenoise.codec.transform.geometry import LEAF, PIECE, SPLIT_COLUMNS, SPLIT_ROWS, halves, pack, unpack
from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.compiled import compact, subkernel, uncounted_kernel


@uncounted_kernel
@compact
def code_plane(arrays: tuple[Array, ...], kind: int, planes: int, axes: Shape) -> int:
    """The levels of an untransformed plane, or a tree and each leaf's first `counts` levels.

    A decoder fills those three. Returns the number of nodes. The maps and the cells have a half for this plane and
    one for the last; a cell holds its leaf's density << 16 | reach << 8 | orders.
    """
    everything = pointers(arrays)
    coder, (levels, tree, counts, scan_starts, cells, stack) = Coder(*everything[:6]), everything[13:]
    height, finest_rows, root_rows, width, finest_columns, root_columns = axes
    seen, signs, places, maps, means, entries, lookup = everything[6:13]
    memory = Memory(seen, signs, places, maps, means, entries, lookup, width + 1, kind, planes)
    half, cell_width = planes & 1, width >> finest_columns
    now, then = (half * (height + 2) + 1) * (width + 1), ((1 - half) * (height + 2) + 1) * (width + 1)
    cells_now, cells_then = (
        half * (height >> finest_rows) * cell_width,
        (1 - half) * (height >> finest_rows) * cell_width,
    )
    nodes = start = depth = top = left = described = first_stage = int64(0)
    while top < height or depth:
        if not depth:
            stack[0], depth, left = pack(top, left, root_rows, root_columns), 1, left + (1 << root_columns)
            top, left = (top + (1 << root_rows), 0) if left >= width else (top, left)
        node, depth = stack[depth - 1], depth - 1
        row, column, row_order, column_order = unpack(node)
        place, orders = row * (width + 1) + column, 16 * row_order + column_order
        if kind >= DIRECT:
            size, used = least(PIECE, width - column), 0
            for index in range(start, start + size):
                used |= levels[index]
            earlier = then + place << 8 | orders
            above, beside = earlier + (1 << 8), earlier + (width + 1 << 8)
            neighbours = _describe(described, maps[then + place], orders)
            features = neighbours + neighbours + neighbours + (least(bit_length(size), 31), least(row, 3))
            count = size * (_ask(coder, kind * QUESTIONS + COUNT, features, first_stage, int64(used != 0)) & 1)
            stride = width + 2 * MARGIN if height > 1 else SIGNAL_STRIDE
            tail, origin = 0, (row + MARGIN) * stride + column + MARGIN
        else:
            # At a border the one neighbour stands for both; the first patch looks at itself, and finds zeros.
            middle_row = least(row + (1 << row_order >> 1), height - 1)
            middle_column = least(column + (1 << column_order >> 1), width - 1)
            upper = (row - 1, middle_column) if row else (middle_row, greatest(column - 1, 0))
            former = (middle_row, column - 1) if column else upper
            grid = finest_rows, finest_columns, width
            above, above_cell = _patch_at(cells, cells_now, now, upper, grid)
            beside, beside_cell = _patch_at(cells, cells_now, now, former, grid)
            earlier, earlier_cell = _patch_at(cells, cells_then, then, (middle_row, middle_column), grid)
            features = (
                _describe(above_cell, maps[above >> 8], orders)
                + _describe(beside_cell, maps[beside >> 8], orders)
                + _describe(earlier_cell, maps[earlier >> 8], orders)
                + (5 * row_order + column_order & 31, 3 * least(bit_length(planes), 7) + (node & 3))
            )
            network, wanted = kind * QUESTIONS + SPLIT, tree[nodes] & 3
            split = (row_order > finest_rows) * SPLIT_ROWS + (column_order > finest_columns) * SPLIT_COLUMNS
            if row + (1 << row_order) > height:
                split = SPLIT_ROWS
            elif column + (1 << column_order) > width:
                split = SPLIT_COLUMNS
            elif split and not _ask(coder, network, features, first_stage, int64(wanted != LEAF)):
                split = LEAF
            elif split == SPLIT_ROWS + SPLIT_COLUMNS:
                split = SPLIT_ROWS + (_ask(coder, network, features, split, int64(wanted == SPLIT_COLUMNS)) & 1)
            tree[nodes], nodes = node & ~3 | split, nodes + 1
            if split:
                first, second = halves(node, split)
                stack[depth], (second_row, second_column, _, _) = second | split, unpack(second)
                depth += (second_row < height) & (second_column < width)
                stack[depth], depth = first, depth + 1
                continue
            # The count is rounded up to a quarter of its octave: the octave is coded, and then the quarter.
            size, network, wanted = 1 << row_order + column_order, kind * QUESTIONS + COUNT, counts[nodes - 1] + 0
            octave = _ask(coder, network, features, first_stage, bit_length(greatest(2 * wanted - 1, 0)))
            count = least(1 << octave >> 1, size)
            tail, step = count >> 1, greatest(count >> 3, 1)
            if count > 2:
                quarter = _ask(coder, network, features, octave, (wanted - 1 - tail) // step & 3)
                tail = least(tail + quarter * step, count - step)
                count = tail + step
            stride = (1 << column_order) + 2 * MARGIN if row_order else SIGNAL_STRIDE
            counts[nodes - 1], origin = count, MARGIN * stride + MARGIN
        scan = FIELDS * scan_starts[row_order * (root_columns + 1) + column_order]
        run = Run(start, count, tail, scan, origin, stride, now + place << 8 | orders, above, beside, earlier)
        nonzeros = code_magnitudes(coder, memory, run, levels)
        code_signs(coder, memory, run, nonzeros, levels)
        start, described = (
            start + size,
            logarithm((nonzeros << 16) // size) << 16 | logarithm((count << 16) // size) << 8 | orders,
        )
        for cell in range((size >> finest_rows + finest_columns) * (kind < DIRECT)):
            down, along = cell >> column_order - finest_columns, cell & (1 << column_order - finest_columns) - 1
            cells[cells_now + ((row >> finest_rows) + down) * cell_width + (column >> finest_columns) + along] = (
                described
            )
    return nodes


@subkernel
@compact
def _patch_at(cells: Pointer, first_cell: int, first: int, place: tuple[int, int], grid: Shape) -> tuple[int, int]:
    """The patch that holds a place, as a `Run` has it, and the place's cell."""
    (row, column), (finest_rows, finest_columns, width) = place, grid
    cell = cells[first_cell + (row >> finest_rows) * (width >> finest_columns) + (column >> finest_columns)] + 0
    row_order, column_order = cell >> 4 & 15, cell & 15
    start = first + (row >> row_order << row_order) * (width + 1) + (column >> column_order << column_order)
    return start << 8 | cell & 255, cell


@subkernel
@compact
def _describe(cell: int, first_entry: int, orders: int) -> tuple[int, int, int, int]:
    """A neighbour's relative shape, the shares of it that are coded and not zero, and the activity at its mean."""
    taller, wider = (cell >> 4 & 15) - (orders >> 4), (cell & 15) - (orders & 15)
    shape = 5 * least(greatest(taller + 2, 0), 4) + least(greatest(wider + 2, 0), 4) if cell else 25
    return shape, cell >> 10 & 63, cell >> 18, least(first_entry >> 10 & 63, 31)


@subkernel
@compact
def _ask(coder: Coder, network: int, features: Shape, stage: int, answer: int) -> int:
    """A first question about a node has stage 0, and any second one says by its stage what is known."""
    return code_symbol(coder, network, least(stage, 1), evaluate(coder.networks, network, (*features, stage)), answer)
