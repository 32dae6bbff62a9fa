import numpy as np
import pytest

import restorer
from restorer import recipes


def test_text_and_toml_give_back_the_same_recipe(tmp_path):
    recipe = recipes.recipe_from(
        {
            "operator": "gaussian-blur:sigma=2x1.5,boundary=periodic",
            "noise": "gaussian:sigma=1e-18",
            "sampler": "fblmc:scheme=6.15",
            "bounds": "0,",
            "seed": 2**53 - 1,
        }
    )
    path = tmp_path / "recipe.toml"
    path.write_text(recipes.recipe_toml(recipe))
    assert recipes.load_recipe(path).choices() == recipe.choices()
    assert recipes.plugin_from("operator", recipes.plugin_text(recipe.operator)) == recipe.operator
    assert recipe.operator.sigma == (2, 1.5) and recipe.bounds == (0, np.inf)


def test_letter_case_spaces_and_a_byte_order_mark_change_nothing(tmp_path):
    path = tmp_path / "recipe.toml"
    text = 'Operator = " Gaussian-Blur: Sigma = 2 , boundary=OPEN"\r\n\r\nWEIGHT = "0.5"\r\n'
    path.write_bytes(text.encode("utf-8-sig"))
    clean = recipes.recipe_from({"operator": "gaussian-blur:sigma=2", "weight": 0.5})
    assert recipes.load_recipe(path).choices() == clean.choices()


def test_a_path_starts_at_the_recipes_folder_and_may_hold_commas(tmp_path):
    path = tmp_path / "recipe.toml"
    path.write_text('operator = "psf:file=a, b.npy,boundary=periodic"')
    assert recipes.load_recipe(path).operator.file == str(tmp_path / "a, b.npy")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format_version = 99", "format 99"),
        ("wieght = 1", "wieght"),
        ("weight = 0,5", "line 1"),
        ("weight = 1\nWeight = 2", "twice"),
        ("", "empty"),
        ("[operator]\nname = 'mask'\nfile = {npy = 'AAAA'}", "damaged"),
    ],
)
def test_a_bad_recipe_names_its_file_and_cause(tmp_path, text, cause):
    path = tmp_path / "bad.toml"
    path.write_text(text)
    with pytest.raises(restorer.InputError, match=rf"bad\.toml.*{cause}"):
        recipes.load_recipe(path)


@pytest.mark.parametrize("name", recipes.preset_names())
def test_every_preset_loads(name):
    assert recipes.preset(name).choices() and recipes.preset_description(name)
