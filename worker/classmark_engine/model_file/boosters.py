"""Rewrites LightGBM's model text from checked numbers, since its parser trusts what it is given."""

_PER_SPLIT = ("split_feature", "threshold", "decision_type", "left_child", "right_child")
_NUMERIC_DECISIONS = {0, 2, 4, 6, 8, 10}  # the lowest bit would mark a split by category


def rewrite_booster(text: str, columns: int) -> str:
    """Check a binary LightGBM model's trees, and return a new model text with only what scoring needs.

    `columns` is the number of features. Raises `ValueError` if a tree is unsound.
    """
    header = {
        "version": "v4",
        "num_class": 1,
        "num_tree_per_iteration": 1,
        "label_index": 0,
        "max_feature_idx": columns - 1,
        "objective": "binary sigmoid:1",
        "feature_names": " ".join(f"c{column}" for column in range(columns)),
        "feature_infos": " ".join(["none"] * columns),
    }
    trees = text.partition("\nend of trees")[0].split("\nTree=")[1:]
    if not trees:
        raise ValueError("a booster has no trees")
    parts = [header, *({"Tree": number} | _read_tree(tree, columns) for number, tree in enumerate(trees))]
    blocks = ("".join(f"{name}={value}\n" for name, value in part.items()) for part in parts)
    return "tree\n" + "\n".join(blocks) + "\nend of trees\n"


def _read_tree(text: str, columns: int) -> dict[str, object]:
    """Check one tree's text, and return the values to write for it, by LightGBM's field names.

    A child must be the index of a later split, or a leaf's index `i` written as `~i`.
    """
    lines = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)
    numbers = {
        name: list(map(float if name in ("threshold", "leaf_value") else int, lines[name].split()))
        for name in (*_PER_SPLIT, "leaf_value")
    }
    leaves = len(numbers["leaf_value"])
    sound = (
        all(len(numbers[name]) == leaves - 1 for name in _PER_SPLIT)
        and all(0 <= column < columns for column in numbers["split_feature"])
        and set(numbers["decision_type"]) <= _NUMERIC_DECISIONS
        and all(abs(value) < 1e30 for value in numbers["leaf_value"])
        and all(
            -leaves <= child < 0 or split < child < leaves - 1
            for side in ("left_child", "right_child")
            for split, child in enumerate(numbers[side])
        )
    )
    if not sound:
        raise ValueError("a booster's tree leads outside itself")
    written = {name: " ".join(map(repr, values)) for name, values in numbers.items()}
    return {"num_leaves": leaves, "num_cat": 0, **written, "shrinkage": 1}
