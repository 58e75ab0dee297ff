// Prompts of random words. They differ from their first word, and from run to run, so no prefix cache has seen them.

/** Each is one token in most vocabularies. */
const WORDS =
  `time year way day man thing world life hand part child eye place work week case point group number fact house water
  room mother money story month book job word side kind head game line end law car city name team idea body back face
  door health art war party change morning reason girl air force food music light river tree road field fire stone
  wind rain sea ship star night king horse gold paper green small long old new good high early young strong open`.split(
    /\s+/,
  );

/** For a server that cannot be told to go on past the end of its answer. */
const ASK = ". Write a very long story with these words.";

export function randomPrompt(words: number): string {
  return Array.from({ length: words }, () => WORDS[Math.floor(Math.random() * WORDS.length)]).join(" ") + ASK;
}
