"""The content words of a free-text query. Phrases are lowercase and comma-separated, with a space for any hyphen."""


def split_phrases(phrases: str) -> list[str]:
    return [" ".join(phrase.split()) for phrase in phrases.split(",")]


# Below, a key lists values and its entry lists the phrases that mean any of them.
CLOTHING_COLOR_PHRASES = {
    "black": "blk, bk, jet black, pitch black",
    "blue": "blu, navy, navy blue, nvy, royal blue, sky blue, baby blue, powder blue, cobalt, indigo, azure, cyan, "
    "midnight blue, electric blue",
    "blue green": "teal, turquoise, aqua, aquamarine, petrol",
    "brown": "brn, bro, brwn, beige, khaki, tan, camel, sand, sandy, taupe, chocolate, coffee, caramel, fawn, bronze, "
    "oatmeal, chestnut, mocha",
    "brown orange red": "rust, rusty, terracotta, copper",
    "gray": "grey, gry, silver, silvery, charcoal, slate, gunmetal, heather gray, heather grey, ash",
    "green": "grn, olive, lime, mint, emerald, sage, army green, forest green, bottle green, khaki green, "
    "neon green, olive drab",
    "orange": "org, orng, ong, tangerine, amber",
    "orange pink": "coral, peach, salmon",
    "pink": "pnk, hot pink, rose, baby pink",
    "pink purple": "magenta, fuchsia",
    "purple": "pur, prpl, violet, lilac, lavender, mauve, plum",
    "red": "maroon, burgundy, crimson, scarlet, wine, cherry, claret, brick red, blood red",
    "white": "wht, whi, off white, ivory, cream",
    "yellow": "yel, ylw, yllw, mustard, lemon, gold, golden",
    "black blue brown gray": "dark, dk, drk, darker, darkish",
    "gray white": "light colored, light coloured, lightly colored, pale colored, pale coloured, pale",
}
HAIR_COLOR_PHRASES = {
    "black": "blk, bk, jet black, pitch black",
    "brown": "brn, bro, brwn, chestnut, chocolate, caramel, mocha",
    "black brown": "dark, dk, drk, darker, darkish",
    "blond": "fair, golden, gold, yellow, light, lighter, light colored, light coloured, honey",
    "blond brown": "sandy, sand",
    "red": "orange, copper, rust, rusty, burgundy",
    "gray": "grey, gry, white, wht, whi, silver, silvery",
}
HAIR_SPECIFIC_PHRASES = {
    ("color", "brown"): "brunette, brunet",
    ("color", "blond"): "blond, blonde, bln, blnde, blondish, blondie, platinum, flaxen, bleached blond, peroxide, "
    "bleached blonde, white blond, white blonde, ash blond, ash blonde, silver blond, silver blonde, towheaded",
    ("color", "brown blond"): "dark blond, dark blonde, dirty blond, dirty blonde, mousy, mousey, dishwater blond",
    ("color", "blond red"): "strawberry blond, strawberry blonde",
    ("color", "red"): "ginger, gingery, auburn, redhead, red head, redheaded, red headed, redhaired",
    ("color", "gray"): "graying, greying, salt and pepper, salt n pepper, going gray, going grey, gone gray, gone grey",
    ("length", "bald"): "bald, bal, hairless, no hair, without hair, without any hair, shaved head, shaven head, "
    "shaved bald, head shaved, head was shaved, shaven headed, bald head, bald headed, baldheaded, skinhead",
    ("length", "bald short"): "balding, going bald, nearly bald, almost bald, partly bald, partially bald, "
    "bald patch, bald spot, bald on top, receding, thinning, hardly any hair, not much hair, "
    "lost most of his hair, losing his hair",
    ("length", "long"): "waist length, longhaired",
    ("length", "short"): "shorthaired, short back and sides",
    ("length", "short long"): "shoulder length, chin length, collar length, neck length",
    ("style", "wavy"): "wavy",
    ("style", "curly"): "curly, curled, kinky, frizzy, coily, permed",
    ("style", "braided"): "braided, plaited, dreadlocked, cornrowed",
    ("style", "tied"): "tied back, tied up, pulled back, pinned up, scraped back, ponytailed",
    ("style", "cropped"): "close cropped, closely cropped, buzzed",
}
HAIR_SHAPE_PHRASES = {
    ("length", "long"): "long, longer, longish, lng, down to her waist, down to his waist, down her back, "
    "down his back, past her shoulders, past his shoulders, past the shoulders, "
    "below the shoulders, to her waist, to the waist",
    ("length", "short"): "short, shorter, shortish, sht, shrt",
    ("length", "short long"): "medium, medium length, mid length, med, med length, short to medium, medium to long, "
    "to her shoulders, to his shoulders, to the shoulders, down to her shoulders, down to his shoulders, "
    "down to the shoulders",
    ("length", "bald short"): "shaved, shaven",
    ("style", "straight"): "straight, straightened",
    ("style", "tied"): "tied",
    ("style", "cropped"): "cropped",
}
SHADES = "dark, dk, drk, darker, darkish, light, lt, lighter, pale, medium, med"
DEFAULT_COLOR_PHRASES = {
    "blue": "denim, jean",
    "green orange yellow": "hi vis, hi viz, high vis, high viz, hivis, high visibility",
    "brown green": "camo, camouflage",
}
COLOR_SUFFIX_FORMS = {
    **{"blackish": "black", "bluish": "blue", "blueish": "blue", "brownish": "brown", "browny": "brown"},
    **{"grayish": "gray", "greyish": "gray", "greenish": "green", "orangey": "orange", "orangish": "orange"},
    **{"pinkish": "pink", "purplish": "purple", "reddish": "red", "whitish": "white", "yellowish": "yellow"},
}

HAIR_NOUNS = "hair, haired, hairs, hairstyle, haircut, hairdo, locks, mane, wig, bob, mullet, quiff, mohawk"
HAIRSTYLE_NOUNS = {
    ("style", "wavy"): "waves",
    ("style", "curly"): "curls, afro, ringlets, perm",
    ("style", "braided"): "braid, braids, plait, plaits, cornrows, corn rows, dreadlocks, dreads, locs, box braids",
    ("style", "tied"): "ponytail, ponytails, pony tail, pigtails, pig tails, bunches, bun, man bun, topknot, top knot, "
    "updo, chignon, hair up, hair was up",
    ("style", "cropped"): "buzz cut, buzzcut, crew cut, crewcut, buzz, flat top",
    ("length", "short"): "pixie cut, pixie",
}
UPPER_NOUNS = (
    "top, tops, shirt, shirts, t shirt, tshirt, tee, tee shirt, polo, polo shirt, blouse, jacket, jackets, jkt, "
    "jckt, coat, overcoat, raincoat, trench, trench coat, trenchcoat, peacoat, parka, anorak, windbreaker, blazer, "
    "hoodie, hoody, sweater, sweatshirt, sweat shirt, jumper, pullover, cardigan, fleece, vest, waistcoat, gilet, "
    "jersey, tank top, tank, singlet, turtleneck, tunic, poncho, puffer, bomber, flannel, camisole, crop top, "
    "dress shirt, suit jacket, tracksuit top, tracksuit jacket, track jacket, upper, upper body, upper clothing, "
    "torso, mac, tabard, button down, button up, zip up, body warmer, shell, cagoule, top half, uniform shirt, "
    "jacketed, shirted"
)
LOWER_NOUNS = {
    "trousers": "trousers, trouser, pants, jeans, jns, slacks, chinos, leggings, joggers, sweatpants, sweat pants, "
    "sweats, trackpants, track pants, tracksuit bottoms, tracksuit pants, tracksuit trousers, jogging bottoms, "
    "trackies, cargos, corduroys, cords, dress pants, dress trousers, suit trousers, suit pants, denims, levis, capris",
    "shorts": "shorts, bermudas, short pants, short trousers, trunks",
    "skirt": "skirt, miniskirt, mini skirt, kilt",
    "": "bottoms, bottom, bottom half, lower, lower body, lower clothing, tights",
}
OUTFIT_NOUNS = {
    "skirt": "dress, gown, sundress, frock, sari, saree, abaya",
    "trousers": "suit, tracksuit, track suit, sweatsuit, jumpsuit, overalls, coveralls, boiler suit, tuxedo, scrubs",
    "": "clothes, clothing, outfit, attire, uniform, garments, gear, robe, robes",
}
HAT_NOUNS = (
    "hatted, "
    "hat, hats, cap, caps, helmet, hood, headscarf, head scarf, hijab, turban, beanie, beret, fedora, hard hat, "
    "hardhat, baseball cap, ball cap, ballcap, head covering, headwear, headgear, bonnet, toque, balaclava, "
    "ski mask, bandana, bandanna, durag, do rag, snapback, trilby, sunhat, kippah, skullcap, niqab, hood up, "
    "hood was up, hood pulled up, head covered, head was covered, scarf over her head, scarf over her hair, "
    "scarf on her head, head wrap, something on his head, something on her head, anything on his head, "
    "anything on her head"
)
ACCESSORY_NOUNS = {
    ("hat", "bare"): "hatless, bareheaded, bare headed, bare head, nothing on his head, nothing on her head",
    ("glasses", "yes"): "glasses, eyeglasses, eye glasses, spectacles, specs, sunglasses, sun glasses, shades, "
    "bespectacled, eyewear, aviators, sunnies",
    ("backpack", "yes"): "backpack, backpacks, back pack, rucksack, knapsack, daypack, book bag, bookbag, school bag, "
    "schoolbag, bag on his back, bag on her back, bag on their back, bkpk",
    ("bag", "yes"): "bag, bags, handbag, hand bag, purse, tote, satchel, briefcase, holdall, duffel, clutch",
}
OTHER_NOUNS = (
    # The body and the face
    "no hair visible, no hair showing, "
    "skin, skinned, complexion, complected, complexioned, eye, eyes, eyed, eyebrows, brows, beard, bearded, "
    "mustache, moustache, goatee, stubble, sideburns, facial hair, clean shaven, clean shaved, face, faced, teeth, "
    "lips, lipstick, nails, tattoo, tattoos, scar, birthmark, freckles, legs, arms, neck, nose, fingers, bags under, "
    ""
    # Parts of hair and clothes, and what the models do not describe
    "highlights, streaks, streak, tips, roots, sides, on top, top of, stripe, stripes, logo, lettering, letters, "
    "writing, print, trim, pattern, dots, spots, collar, cuffs, zipper, zip, buttons, lining, pocket, pockets, "
    "patch, badge, sleeves, strap, straps, frames, lenses, hood down, hood was down, with a hood, with hood, "
    "fur hood, hair tie, hair band, hairband, hair clip, headband, scrunchie, ribbon, bow, shoe, shoes, dress shoes, "
    "sneakers, trainers, boots, heels, sandals, slippers, loafers, flip flops, socks, laces, gloves, scarf, tie, "
    "belt, mask, apron, watch, necklace, chain, earrings, bracelet, ring, lanyard, headphones, earbuds, "
    # Vehicles, animals, objects and the scene
    "car, cars, van, truck, pickup, suv, sedan, hatchback, vehicle, taxi, cab, bus, lorry, bike, bicycle, motorbike, "
    "motorcycle, scooter, moped, skateboard, stroller, pram, pushchair, buggy, wheelchair, cart, trolley, ford, "
    "toyota, honda, bmw, audi, car hood, hood of, dog, dogs, puppy, cat, labrador, retriever, poodle, terrier, "
    "horse, umbrella, phone, suitcase, luggage, box, package, parcel, bottle, cup, knife, gun, cane, stick, wallet, "
    "folder, blanket, door, gate, fence, wall, building, house, shop, store, sign, bench, alley, street, road, "
    "corridor, room, corner, top floor, upper floor, lower floor, upper level, lower level, bottom of, lights, "
    "traffic light, red light, time, while, way, distance, walk, after dark, too dark, getting dark, in the dark, "
    "dark outside, dark out"
)
PERSON_NOUNS = (
    "person, people, someone, somebody, anyone, anybody, suspect, suspects, susp, subject, subj, individual, offender, "
    "perp, perpetrator, figure, customer, shopper, visitor, pedestrian"
)
BUILD_WORDS = split_phrases("build, built, height, stature, weight, tall, slim, stocky, heavyset, overweight, muscular")
BRAND_NAMES = "north face, old navy, red sox, white sox, red bull, red cross"
DEMOGRAPHIC_NOUNS = (
    "man, men, woman, women, male, males, female, females, guy, guys, lady, ladies, gentleman, gent, bloke, chap, "
    "lad, lass, dude, fellow, fella, girl, girls, boy, boys, kid, kids, child, children, toddler, teen, teens, "
    "teenager, teenage, teenaged, youth, youngster, juvenile, adult, pensioner, senior, mother, father, wife, "
    "husband, son, daughter, girlfriend, boyfriend, sex, gender, race, ethnicity, age, aged, middle aged, elderly, "
    "young, younger, youngish, older, old, twenties, thirties, forties, fifties, sixties, seventies, eighties, "
    "caucasian, asian, african, african american, afro caribbean, afro american, hispanic, latino, latina, arab, "
    "middle eastern, indian, chinese, european, mixed race, wm, wf, bm, bf, hm, hf, wma, wfa, bma, bfa, hma, hfa, "
    "w/m, w/f, b/m, b/f, h/m, h/f, a/m, a/f, m/w, f/w, m/b, f/b"
)
ETHNICITY_WORDS = frozenset(split_phrases("black, blk, white, wht, whi"))
SKIN_COLOR_WORDS = ETHNICITY_WORDS | {"brown", "dark", "light", "fair", "pale", "tan", "olive"}
HEIGHT_WORDS = frozenset(split_phrases("short, shorter, shortish, medium, med"))
