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
        ("weight =\u00a01", r"not valid TOML.*weight =\\xa01"),
        ("[operator]\nfile = 'a.tif'", "needs a name"),
        ("[operator]\nname = 'identity'\nsteps = 5", "above the first"),
        ("weight = 1\n[recipe]\nsteps = 5", "no 'recipe'"),
        (r'operator = "psf:file=psfs\beads.tif"', "backslash"),
        (r'operator = "psf:file=C:\Users\psf.tif"', "backslash"),
        ("[operator]\nname = 'mask'\nfile = {npy = 'AAAA'}", "damaged"),
    ],
)
def test_a_bad_recipe_names_its_file_and_cause(tmp_path, text, cause):
    path = tmp_path / "bad.toml"
    path.write_text(text)
    with pytest.raises(restorer.InputError, match=rf"bad\.toml.*{cause}"):
        recipes.load_recipe(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n", "empty"),
        ('{"recipe": {"weight": 1, "weight": 2}}', "weight is given twice"),
        ('{"recipe": "photo"}', "neither"),
        ('{"recipe": {},\n}', "not valid JSON"),
    ],
)
def test_a_bad_report_names_its_file_and_cause(tmp_path, text, cause):
    path = tmp_path / "bad.json"
    path.write_text(text)
    with pytest.raises(restorer.InputError, match=rf"bad\.json.*{cause}"):
        recipes.load_recipe(path)


def test_numbers_may_be_quoted():
    assert recipes.recipe_from({"format_version": "1", "steps": "20"}).choices() == {"steps": 20}


def test_auto_takes_back_what_a_recipe_chose():
    stored = {"weight": 2, "noise": "gaussian:sigma=3", "temperature": 0.1, "calibration": 2}
    opened = {"weight": "auto", "noise": " Auto", "temperature": "auto", "seed": None}
    assert recipes.overriding(opened, stored | {"seed": 7}).choices() == {"seed": 7}


def test_an_array_that_was_too_large_to_store_can_be_given_again(tmp_path):
    path, matrix = tmp_path / "recipe.toml", np.ones((1000, 1000))
    path.write_text(recipes.recipe_toml(recipes.recipe_from({"operator": matrix, "weight": 2})))
    with pytest.raises(restorer.InputError, match="give it again"):
        recipes.load_recipe(path)
    again = recipes.overriding({"operator": matrix}, path)
    assert again.operator.file is matrix and again.weight == 2


@pytest.mark.parametrize("name", recipes.preset_names())
def test_every_preset_loads(name):
    assert recipes.preset(name).choices() and recipes.preset_description(name)
