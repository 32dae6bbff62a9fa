"""Each blur against a closed form, and the FFT path against direct sums."""

import numpy as np
import pytest
from scipy import ndimage, signal, special

import restorer
from restorer.model.convolution import FourierConvolution
from restorer.recipes import plugin_from


def response(operator, shape, **grid):
    linear = plugin_from("operator", operator).bind(restorer.Grid(shape, **grid))
    return linear.image_of_a_point().squeeze()


def offsets(shape):
    return [index - n // 2 for index, n in zip(np.indices(shape), shape, strict=True)]


@pytest.mark.parametrize("angle", [0, 30, 90, 135, -70])
def test_a_streak_has_its_length_and_direction(angle):
    kernel = response(f"motion:length=21,angle={angle}", (41, 41))
    y, x = offsets(kernel.shape)
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    assert kernel.sum() == pytest.approx(1)
    assert np.sum(kernel * (x * cos - y * sin) ** 2) == pytest.approx(21**2 / 12, rel=0.02)
    assert np.sum(kernel * (x * sin + y * cos) ** 2) < 0.3
    np.testing.assert_allclose(kernel, kernel[::-1, ::-1], atol=1e-3)


def test_a_level_streak_is_a_box():
    np.testing.assert_allclose(response("motion:length=5", (7,)), [0, 0.2, 0.2, 0.2, 0.2, 0.2, 0])


def test_defocus_is_a_disc_for_each_colour():
    kernels = response("defocus:radius=3x4x5.5", (21, 21), channels=3)
    np.testing.assert_allclose(kernels[:, 10, 10], 1 / (np.pi * np.square([3, 4, 5.5])), rtol=2e-3)


def test_moffat_is_half_as_high_at_half_its_width():
    kernel = response("moffat:fwhm=6,beta=3", (41, 41))
    assert kernel[20, 23] / kernel[20, 20] == pytest.approx(0.5, rel=1e-4)


@pytest.mark.parametrize(
    ("operator", "grid"),
    [
        ("airy:radius=8", {}),
        ("airy:na=0.5,wavelength=500", {"spacing": (0.07623,) * 2, "spacing_unit": "µm"}),
        ("airy:aperture=2,wavelength=500,pixel=0.007862", {}),
        ("widefield:na=0.1,index=1,wavelength=500,voxel=0.3812", {}),
    ],
)
def test_diffraction_puts_the_known_share_of_light_within_the_first_ring(operator, grid):
    kernel = response(operator, (171, 171), **grid)
    assert kernel[85, 85:97].argmin() == 8
    inside = kernel[np.hypot(*offsets(kernel.shape)) <= 8].sum()
    assert inside == pytest.approx(1 - special.j0(3.8317) ** 2, abs=0.025)


def test_widefield_is_dark_on_the_axis_where_theory_says():
    # At a low aperture, the first zero is at 2nλ/NA² = 33.25 µm.
    grid = {"spacing": (3.325, 0.3, 0.3), "spacing_unit": "µm"}
    kernel = response("widefield:na=0.2,index=1.33,wavelength=500", (31, 65, 65), **grid)
    assert kernel[15:28, 32, 32].argmin() == 10
    np.testing.assert_allclose(kernel, kernel[::-1], atol=1e-7)


def test_a_mismatched_index_spreads_the_psf_but_does_not_move_it():
    optics = "widefield:na=1.3,wavelength=520,voxel=0.2x0.1"
    ideal = response(optics, (21, 33, 33))[:, 16, 16]
    deep = response(optics + ",sample_index=1.33,depth=10", (21, 33, 33))[:, 16, 16]
    assert deep.argmax() == 10 and deep.max() < 0.7 * ideal.max()


def test_each_stain_gets_its_own_wavelength():
    optics = "widefield:na=1.2,voxel=0.05,wavelength="
    second = response(optics + "450x650", (41, 41), channel=1, channel_count=2)
    np.testing.assert_allclose(second, response(optics + "650", (41, 41)), atol=1e-7)


@pytest.mark.parametrize(
    ("operator", "cause"),
    [
        ("widefield:na=1.4,wavelength=500", "voxel"),
        ("widefield:na=1.4,wavelength=0.5,voxel=0.1", "wavelength"),
        ("widefield:na=1.4,wavelength=500,voxel=130", "µm"),
        ("widefield:na=1.4,index=1,wavelength=500,voxel=0.1", "below index"),
        ("widefield:na=1.4,wavelength=400x500,voxel=0.1", "2 channels"),
        ("airy:na=1.4", "wavelength"),
        ("airy:na=1.4,wavelength=500", "pixel"),
    ],
)
def test_wrong_optics_are_named(operator, cause):
    with pytest.raises(restorer.InputError, match=cause):
        response(operator, (16, 16))


@pytest.mark.parametrize("boundary", ["open", "periodic"])
@pytest.mark.parametrize(
    ("shape", "sides"), [((900,), (701,)), ((40, 37), (28, 31)), ((9, 14, 12), (8, 11, 12))]
)
def test_the_fft_path_is_a_true_convolution_with_its_adjoint(shape, sides, boundary):
    random = np.random.default_rng(0)
    kernel = random.random(sides)
    linear = restorer.convolution(kernel, restorer.Grid(shape), boundary)
    assert isinstance(linear, FourierConvolution)
    x, y = random.random((1, *linear.shape)), random.random((1, *shape))
    direct = linear.framed(ndimage.convolve(x[0], kernel, mode="wrap")[None])
    np.testing.assert_allclose(linear.forward(x), direct, rtol=1e-5)
    assert np.vdot(linear.forward(x), y) == pytest.approx(np.vdot(x, linear.adjoint(y)), rel=1e-5)


def test_a_psf_as_large_as_the_stack_wraps_no_light_into_the_frame():
    shape, optics = (16, 32, 32), "widefield:na=1.3,wavelength=520,voxel=0.2x0.1,size=15x31x31"
    linear = plugin_from("operator", optics).bind(restorer.Grid(shape))
    assert np.prod(linear.shape) < 4.5 * np.prod(shape)
    scene, x = np.random.default_rng(0).random(shape), np.zeros((1, *linear.shape))
    linear.framed(x)[0] = scene
    expected = signal.fftconvolve(scene, response(optics, (15, 31, 31)), "same")
    np.testing.assert_allclose(linear.forward(x)[0], expected, rtol=1e-4)


def test_an_obstructed_aperture_gives_the_transform_of_its_ring():
    kernel = response("airy:radius=8,obstruction=0.5", (41, 41))
    ring, v = np.linspace(0.5, 1, 400), special.jn_zeros(1, 1) * np.arange(21) / 8
    amplitude = np.trapezoid(special.j0(np.outer(v, ring)) * ring, ring)
    wanted = (amplitude / amplitude[0]) ** 2
    np.testing.assert_allclose(kernel[20, 20:] / kernel[20, 20], wanted, atol=0.01)
